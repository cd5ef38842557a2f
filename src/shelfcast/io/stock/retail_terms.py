"""The columns of the stock and items files that allocation and markdowns keep to."""

import numpy as np

from shelfcast.core.supply import RetailTerms
from shelfcast.io.stock.columns import YES, amounts
from shelfcast.io.stock.terms import TermTables


def read_retail_terms(tables: TermTables) -> RetailTerms:
    """Those of each row. A reserve and a capacity belong to a place, so only the stock file gives them."""
    return RetailTerms(
        display_min=np.nan_to_num(tables.amount("display_min")),
        store_capacity=amounts(tables.stock, "store_capacity"),
        reserve=amounts(tables.stock, "reserve"),
        core_size=tables.text("core_size").str.contains(YES).cast(float).to_numpy(),
        full_price=tables.amount("full_price"),
        min_price=tables.amount("min_price"),
    )

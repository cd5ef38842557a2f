"""The documents of purchase orders: PDF, workbook, and the files that other systems import."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from shelfcast.core.errors import InputError
from shelfcast.core.text import listed
from shelfcast.reporting.purchase_orders.document import DocumentLine, Party, PurchaseOrderDocument
from shelfcast.reporting.purchase_orders.layouts import LAYOUTS, Layout, layout_table, write_layout
from shelfcast.reporting.purchase_orders.pdf import write_pdf
from shelfcast.reporting.purchase_orders.workbook import write_workbook

__all__ = ["FORMATS", "DocumentLine", "Party", "PurchaseOrderDocument", "export_files"]

_DOCUMENTS = {"pdf": write_pdf, "xlsx": write_workbook}
FORMATS = (*_DOCUMENTS, *LAYOUTS)


def export_files(
    orders: Sequence[PurchaseOrderDocument], format: str, own_layouts: Mapping[str, object] | None = None
) -> dict[str, Callable[[Path], object]]:
    """The files of some orders by name, each with the function that writes it to a path.

    ``format`` is one of `FORMATS`, or the name of one of the user's ``own_layouts``, which are the tables
    under ``[layouts]`` in the settings file. A transfer is a pick list, and is left out of the systems'
    layouts, in which it would be a purchase.
    """
    own = {name.lower(): settings for name, settings in (own_layouts or {}).items()}
    if (format := format.lower()) in _DOCUMENTS:
        return {_file_name(o.number, format): partial(_DOCUMENTS[format], o) for o in orders}
    if format in own:
        layout = Layout.from_settings(format, own[format])
    elif format in LAYOUTS:
        layout, orders = LAYOUTS[format], [order for order in orders if not order.transfer]
        if not orders:
            raise InputError(
                f"The {format} layout is for purchases, and there is none. Export transfers as pdf or xlsx."
            )
    else:
        raise InputError(f"There is no format '{format}'. Choose {listed([*FORMATS, *own], 30, 'or')}.")
    batches = {o.number: [o] for o in orders} if layout.file_per_order else {"purchase-orders": list(orders)}
    return {
        _file_name(f"{stem}-{format}", "csv"): partial(write_layout, layout_table(batch, layout), layout)
        for stem, batch in batches.items()
    }


def _file_name(stem: str, suffix: str) -> str:
    """A number such as PO/2025/7 must not name a folder."""
    return re.sub(r"[^\w-]", "_", stem) + f".{suffix}"

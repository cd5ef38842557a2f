"""What `order` and `simulate` share: the files about supply, and how they are read."""

from pydantic import Field

from shelfcast.core.options import Options, PathOrFrame
from shelfcast.inputs.bundles import with_bundles
from shelfcast.inputs.record import Reading
from shelfcast.inputs.stock import Stock, read_stock


class SupplySettings(Options):
    suppliers: PathOrFrame | None = Field(
        default=None, description="Minimum order values, order costs, order weekdays and shutdowns."
    )
    bundles: PathOrFrame | None = Field(
        default=None, description="The components of each kit, whose sales then count as demand for them."
    )

    def read_supply(
        self,
        reading: Reading,
        stock: PathOrFrame,
        incoming: PathOrFrame | None = None,
        terms_only: bool = False,
    ) -> tuple[Reading, Stock]:
        """The sales with kits turned into their parts, and the stock that serves them."""
        reading, kits = (reading, None) if self.bundles is None else with_bundles(reading, self.bundles)
        files = stock, incoming, self.suppliers
        return reading, read_stock(
            reading.panel, *files, reading.options, reading.record, terms_only=terms_only, kits=kits
        )

"""A purchase order as its documents show it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")


@dataclass(frozen=True)
class Party:
    """A company or a place. The ``address`` may have several lines, such as a tax number or an e-mail."""

    name: str = ""
    address: str = ""


@dataclass(frozen=True, kw_only=True)
class DocumentLine:
    """One item. ``keys`` are the stock's key columns, and ``sku`` is our code for the item among them.

    >>> line = DocumentLine(keys={"sku": "A"}, sku="A", quantity=Decimal(3), unit_cost=Decimal("0.335"))
    >>> line.amount
    Decimal('1.01')
    """

    keys: Mapping[str, str]
    sku: str
    quantity: Decimal
    description: str = ""
    supplier_sku: str = ""
    barcode: str = ""
    pack_size: Decimal | None = None
    unit_cost: Decimal | None = None
    due: date | None = None

    @property
    def packs(self) -> Decimal | None:
        return (self.quantity / self.pack_size).quantize(CENT) if self.pack_size else None

    @property
    def amount(self) -> Decimal | None:
        return line_amount(self.quantity, self.unit_cost)


@dataclass(frozen=True, kw_only=True)
class PurchaseOrderDocument:
    """An order from one supplier for one place.

    transfer:  the supplier is a place in the chain, so that the document is a pick list, without prices.
    status:    printed beside the number. Give it for an order that is not to be sent: a draft or a cancelled
    one.
    """

    number: str
    ordered: date
    buyer: Party
    supplier: Party
    ship_to: Party
    lines: tuple[DocumentLine, ...]
    currency: str = ""
    transfer: bool = False
    status: str = ""
    note: str = ""

    @property
    def title(self) -> str:
        return "Pick list" if self.transfer else "Purchase order"

    @property
    def parties(self) -> dict[str, Party]:
        """Those that are known, by their headings."""
        parties = (
            {"Pick from": self.supplier}
            if self.transfer
            else {"Buyer": self.buyer, "Supplier": self.supplier}
        )
        parties["Deliver to"] = self.ship_to
        return {heading: party for heading, party in parties.items() if party.name or party.address}

    @property
    def units(self) -> Decimal:
        return sum((line.quantity for line in self.lines), Decimal(0))

    @property
    def total(self) -> Decimal:
        """The sum of the lines that have a price."""
        return sum((line.amount or Decimal(0) for line in self.lines), Decimal(0))

    @property
    def unpriced(self) -> int:
        return sum(line.unit_cost is None for line in self.lines)

    @property
    def due(self) -> date | None:
        """The first day on which any of it is due."""
        return min((line.due for line in self.lines if line.due), default=None)


def plain_number(value: Decimal, decimals: int = 0, grouped: bool = False) -> str:
    """A number without an exponent or needless zeros, and with at least so many ``decimals``.

    >>> plain_number(Decimal("1200.000")), plain_number(Decimal("1234.5"), 2, grouped=True)
    ('1200', '1,234.50')
    """
    needed = len(f"{value.normalize():f}".partition(".")[2])
    return f"{value:{',' * grouped}.{max(needed, decimals)}f}"


def line_amount(quantity: Decimal, unit_cost: Decimal | None) -> Decimal | None:
    """The quantity times the unit cost, rounded half up to the cent."""
    return None if unit_cost is None else (quantity * unit_cost).quantize(CENT, ROUND_HALF_UP)

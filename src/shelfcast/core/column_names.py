"""What column names mean. The names themselves are data: see `vocabulary`.

Every name here is in the form that `normalise` gives.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from shelfcast.core.drivers import Kind
from shelfcast.core.vocabulary import names as _names
from shelfcast.core.vocabulary import words as _words

# Where a file has several, the earlier name wins: a sale belongs to the day of its order.
DATE = _names("order_date", "sale_date", "week_date", "payment_date", "period", "year")
START, END = _names("start"), _names("end")
DURATION = {1: _names("days"), 7: _names("weeks")}
YEAR, QUARTER, MONTH, WEEK = _names("year"), _names("quarter"), _names("month"), _names("week")
DAY, WEEKDAY, TIME = _names("day"), _names("weekday"), _names("time")
CALENDAR = (*YEAR, *MONTH, *WEEK, *QUARTER, *DAY, *WEEKDAY, *TIME)

UNITS = _names("units")
SALES = _names("sales")  # these may be units or money
UNIT_OF_MEASURE, UNIT_SIZE, BASE_UNITS = _names("unit_of_measure"), _names("unit_size"), _names("base_units")

LINES_AS_UNITS = "units"  # for order lines without a quantity
LONE_KEY = "series"  # for sales without a key column
ROW_LABELS = _names("row_labels")
SKU = _names("sku")
ITEM = (*SKU, *ROW_LABELS, *_names("item"))
BARE_ITEM, BARE_CODE = _names("bare_item"), _names("bare_code")
REFERENCE = _names("reference")  # of the item, or of the order
OTHER_CODE = (*_names("other_code"), *BARE_CODE, "id")
DESCRIPTION = _names("description")
LOCATION, WAREHOUSE = _names("location", "warehouse"), _names("warehouse")
SIZE_AND_COLOUR = _names("size_and_colour")
VARIANT = _names("size_and_colour", "channel")
CATEGORY = _names("category")
STYLE = _names("style")
RANGES = _names("style", "subcategory", "category", "department")  # the finest group of items first
GROUPS = _names("category", "groups")
DESCRIPTIVE = (*DESCRIPTION, *GROUPS)
OF_THE_ITEM = (*ITEM, *OTHER_CODE, *DESCRIPTIVE, *SIZE_AND_COLOUR)

ORDER = _names("order")
BARE_NUMBER = _names("bare_number")  # of the order, if another column holds the units
PAYMENT_STATUS = _names("payment_status")
LINE_TYPE = _names("line_type")  # these may also be a kind of product or of payment, or a province
STATUS = _names("payment_status", "status", "line_type")
CANCELLED, CUSTOMER = _names("cancelled"), _names("customer")

IN_STOCK, OUT_OF_STOCK, STOCK_LEVEL = _names("in_stock"), _names("out_of_stock"), _names("stock_level")
CLOSED, ACTIVE = _names("closed"), _names("active")
SCOPE, REMARKS = _names("scope"), _names("remarks")
MEASURE, MEASURED = _names("measure"), _names("measured")
LISTING = {
    name: _names(name)
    for name in ("launch_date", "end_date", "replaces", "look_alikes", "season_like", "supplied_by")
}

# Other words for the one price, discount or promotion, so that a plan need not spell it as the sales do.
PRICE = _names("price")
SYNONYMS = (PRICE, _names("discount"), _names("promotion"), _names("event"), _names("open", "closed"))

UNITS_WORD, COUNT_WORD, QUANTITY_WORD = _words("units"), _words("count"), _words("quantity")
SOLD_WORD, RECEIVED_WORD, NOT_SOLD = _words("sold"), _words("received"), _words("not_sold")
DATE_WORD, ITEM_WORD, DOCUMENT_WORD = _words("date"), _words("item"), _words("document")
STATUS_WORD, OTHER_STATUS = _words("status"), _words("other_status")
PLANNED, RUNNING_TOTAL = _words("planned"), _words("running_total")
MONEY, CURRENCY = _words("money", "currency"), _words("currency")
RATE, PERCENT = _words("rate"), _words("percent")
CODED, STAFF = _words("coded"), _words("staff")
NUMBERING = re.compile(r"_(id|code|no|nr|nbr|num|number)$|nummer$|^(id|n|no|nro|num|numero)_(?!of_)")
ORDERED, NOT_THE_SALE = _words("ordered"), _words("not_the_sale")
AFTER_THE_SALE = _words("after_the_sale", "not_the_sale")
ENDING, STARTING = _words("ending"), _words("starting")
EMAIL = r"\w@[\w-]+\.\w"
_PERSON, _NO_ONE = _words("person"), _words("no_one")
_KINDS = {
    Kind.UPLIFT: _words("uplift"),
    Kind.TRAFFIC: _words("traffic"),
    Kind.DISCOUNT: _words("discount"),
    Kind.PRICE: _words("price"),
    Kind.PROMOTION: _words("promotion"),
    Kind.EVENT: _words("event"),
    Kind.WEATHER: _words("weather"),
}
_OTHER_PRICE, _OUTCOME = _words("other_price"), _words("outcome")
_TRIMMINGS = re.compile(
    r"[(\[（].*?[)\]）]|^(?:sum of|somma di|suma de|soma de|somme de|summe von|求和项[:：])", re.IGNORECASE
)
_LINKING_WORDS = re.compile(r"(?<=_)(?:d[aeiou]?|del|des|la)_")  # "Fecha de la venta" is "Fecha venta"
_cached = lru_cache(maxsize=100_000)  # several times the columns of the widest file that is read


@_cached
def normalise(header: str) -> str:
    """A header in lower case, without accents, its words joined by underscores.

    >>> normalise(" Quantità "), normalise("StockCode"), normalise("商品ID"), normalise("Sconto %")
    ('quantita', 'stock_code', '商品id', 'sconto_pct')
    """
    plain = "".join(c for c in unicodedata.normalize("NFKD", header) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).replace("%", " pct ")
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


@_cached
def squeezed(header: str) -> str:
    """A header without spacing and linking words: the form in which names are compared."""
    return _LINKING_WORDS.sub("", normalise(header)).replace("_", "")


@_cached
def trimmed(header: str) -> str:
    """A header without a unit in brackets, or what a pivot table puts before a name."""
    return _TRIMMINGS.sub(" ", header).strip()


def index(headers: dict[str, str]) -> dict[str, list[str]]:
    """Columns by each `squeezed` name that they answer to."""
    spelt: dict[str, list[str]] = {}
    for text in (str, trimmed):
        for column, header in headers.items():
            spelt.setdefault(squeezed(text(header)), []).append(column)
    return spelt


def look_up(spelt: dict[str, list[str]], wanted: Iterable[str]) -> list[str]:
    """The columns of an `index` that have one of the names, in the names' order."""
    return list(dict.fromkeys(c for name in wanted for c in spelt.get(squeezed(name), ())))


def find(headers: dict[str, str], wanted: Iterable[str]) -> list[str]:
    """Of columns and their headers, those with one of the names, in the names' order.

    Spaces and what is `trimmed` make no difference.

    >>> find({"a": "Qty (pcs)", "b": "UNITSSOLD"}, ["units_sold", "qty"])
    ['b', 'a']
    """
    return look_up(index(headers), wanted)


def among(headers: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """`find` for columns that go by their headers."""
    return find({header: header for header in headers}, wanted)


_LABELS = frozenset(map(squeezed, (*ITEM, *OTHER_CODE, *LOCATION, *VARIANT, *DESCRIPTIVE)))
_KNOWN = _LABELS | frozenset(map(squeezed, (*DATE, *START, *END, *UNITS, *SALES, *ORDER, *STOCK_LEVEL)))


def is_known(header: str) -> bool:
    return (
        squeezed(trimmed(header)) in _KNOWN or squeezed(header) in _KNOWN or kind_of(header) is not Kind.OTHER
    )


def is_label(header: str) -> bool:
    """Whether a column names or describes an item or a shop, even if its values are digits."""
    return squeezed(header) in _LABELS


def is_row_number(header: str) -> bool:
    numbering = r"column_1|unnamed_0|index|row|(row|record)_(id|no|number)|序号|行号|riga"
    return bool(re.fullmatch(numbering, normalise(header)))


def is_personal(header: str) -> bool:
    """Whether a column identifies the customer.

    >>> is_personal("Billing Name"), is_personal("customers"), is_personal("支付买家数")
    (True, False, False)
    """
    name = normalise(header)
    return name in CUSTOMER or bool(_PERSON.search(name) and not _NO_ONE.search(name))


@_cached
def kind_of(header: str) -> Kind:
    """The kind of driver that a name stands for. Money taken and units sold are outcomes of no special kind.

    >>> [kind_of(name).value for name in ("UnitPrice", "competitor_price", "promo_sales", "商品访客数")]
    ['price', 'other', 'other', 'traffic']
    """
    name = normalise(header)
    if name in SYNONYMS[-1]:
        return Kind.OPEN
    kind = next((kind for kind, words in _KINDS.items() if words.search(name)), Kind.OTHER)
    if kind is Kind.PRICE:
        return Kind.OTHER if _OTHER_PRICE.search(name) else kind
    if kind in (Kind.DISCOUNT, Kind.PROMOTION, Kind.EVENT) and (MONEY.search(name) or _OUTCOME.search(name)):
        return Kind.OTHER
    return kind

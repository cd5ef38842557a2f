"""The tables of a workspace's database as they are today. Every change needs a step in `migrations/versions`.

Numbers are given out under the write lock, so no table needs a sequence. A ``revision`` column holds the
number of the transaction that did something, and so says what a run could have known.
"""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

FORMAT = 1  # the latest step in `migrations/versions`
FORMAT_TABLE = "shelfcast_format"


class Money(sa.TypeDecorator[Decimal]):
    """An exact amount. SQLite has no decimal type, and so keeps the digits as text."""

    impl, cache_ok = sa.Numeric, True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return dialect.type_descriptor(sa.Text() if dialect.name == "sqlite" else sa.Numeric())

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> Any:
        return f"{value:f}" if value is not None and dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)


class Moment(sa.TypeDecorator[datetime]):
    """A time, kept in UTC."""

    impl, cache_ok = sa.DateTime, True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sa.MetaData()


def _table(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(f"shelfcast_{name}", metadata, *parts)


def _key(name: str = "id", refers_to: sa.Table | None = None) -> sa.Column[int]:
    target = [] if refers_to is None else [sa.ForeignKey(refers_to.c.id)]
    return sa.Column(name, sa.Integer, *target, primary_key=True, autoincrement=False)


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


# One row. Writers take turns by updating it. `imported` lists the rules of the last overrides file.
state = _table("state", _key(), *_required(sa.Integer, "revision"), *_required(sa.JSON, "imported"))

users = _table(
    "users",
    sa.Column("name", sa.Text, primary_key=True),
    *_required(sa.Text, "role password_hash"),
    *_required(Moment, "created_at"),
)

# `digest` is the SHA-256 of the key that a signed-in browser or script sends.
sessions = _table(
    "sessions",
    sa.Column("digest", sa.Text, primary_key=True),
    *_required(sa.Text, "name"),
    *_required(Moment, "expires"),
)

saved_filters = _table(
    "saved_filters",
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("author", "screen", "name")),
    *_required(sa.Text, "query"),
)

events = _table(
    "events", _key(), *_required(Moment, "at"), *_required(sa.Text, "author action subject detail reason")
)

# Each stocked key ever seen: its values, and the names of its columns, joined as `series_ids` joins them.
items = _table("items", _key(), *_required(sa.Text, "key key_names"))

# `revision` is that of the order book which the run read. `inputs` has the path of each file that it read,
# and `workbooks` the path and digest of each copy of its plan.xlsx.
runs = _table(
    "runs",
    _key(),
    *_required(sa.Text, "verb folder author summary"),
    *_required(Moment, "created_at"),
    *_required(sa.Integer, "revision"),
    *_required(sa.Boolean, "proposes replay pruned"),
    *_required(sa.JSON, "inputs workbooks"),
    *_optional(sa.Date, "as_of"),
)

# Arrays by item id, as `stock_counts.packed` writes them.
stock_counts = _table(
    "stock_counts",
    _key(),
    *_required(sa.Date, "as_of counted_on"),
    *_required(sa.Integer, "revision"),
    *_required(sa.LargeBinary, "on_hand"),
    *_optional(sa.LargeBinary, "days_to_receipt"),
)

# `workbook` and `typed` are the file in which the line was last typed over, and what was typed there.
line_edits = _table(
    "line_edits",
    _key("run", runs),
    _key("line"),
    *_required(sa.Double, "quantity"),
    *_required(sa.Date, "due_date"),
    *_required(sa.Integer, "version"),
    *_required(sa.Text, "author reason workbook typed"),
)

# The units, the value and the due date sum up the order's lines, so that lists need not read those.
orders = _table(
    "orders",
    _key(),
    sa.Column("po", sa.Text, nullable=False, unique=True),
    sa.Column("run", sa.Integer, sa.ForeignKey(runs.c.id), nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    *_required(sa.Text, "supplier destination author"),
    *_required(sa.Boolean, "transfer"),
    *_required(sa.Date, "order_date due_date"),
    *_required(sa.Integer, "lines"),
    *_required(sa.Double, "units received cancelled"),
    *_optional(Money, "value min_order_value"),
    *_optional(sa.Date, "sent_date"),
    *_optional(sa.Integer, "approved_revision sent_revision"),
)

# The key is the proposed line, so none can be ordered twice. `promised_date` is the due date at approval.
# `stated_days` is the lead time before any learning, and `paused_days` what the supplier's shutdowns add.
order_lines = _table(
    "order_lines",
    _key("run"),
    _key("line"),
    sa.Column("order_id", sa.Integer, sa.ForeignKey(orders.c.id), nullable=False, index=True),
    *_required(sa.Integer, "item_id version"),
    *_required(sa.Double, "quantity received cancelled"),
    *_required(sa.Date, "due_date promised_date"),
    *_optional(sa.Integer, "source_item_id"),
    *_optional(sa.Text, "description supplier_sku barcode"),
    *_optional(Money, "unit_cost"),
    *_optional(sa.Double, "pack_size moq stated_days paused_days"),
)

# What came for one order on one day. The days are means over its units, and are null if the day is not known.
# `item_id` is its largest line, whose `stated_days` show whether the stated lead time has changed since.
deliveries = _table(
    "deliveries",
    _key(),
    sa.Column("order_id", sa.Integer, sa.ForeignKey(orders.c.id), nullable=False, index=True),
    sa.Column("date", sa.Date, nullable=False, index=True),
    *_required(sa.Integer, "revision item_id"),
    *_required(sa.Double, "units"),
    *_optional(sa.Double, "stated_days lead_days extra_days on_time"),
)

receipts = _table(
    "receipts",
    _key("delivery_id", deliveries),
    _key("line"),
    *_required(sa.Integer, "item_id"),
    *_required(sa.Double, "quantity"),
)

decisions = _table(
    "decisions",
    _key(),
    *_required(sa.Text, "kind author reason"),
    *_required(sa.JSON, "scope content"),
    *_required(Moment, "created_at"),
    *_optional(sa.Date, "first last"),
    *_optional(Moment, "undone_at"),
    *_optional(sa.Text, "undone_by"),
)

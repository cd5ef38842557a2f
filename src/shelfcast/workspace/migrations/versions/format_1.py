"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None

_MONEY = sa.Numeric().with_variant(sa.Text(), "sqlite")


def _key(name: str = "id", *refers_to: str) -> sa.Column[int]:
    targets = map(sa.ForeignKey, refers_to)
    return sa.Column(name, sa.Integer, *targets, primary_key=True, autoincrement=False)


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def _order_id() -> sa.Column[int]:
    return sa.Column("order_id", sa.Integer, sa.ForeignKey("shelfcast_orders.id"), nullable=False, index=True)


def upgrade() -> None:
    _people()
    _runs()
    _order_book()


def _people() -> None:
    state = op.create_table(
        "shelfcast_state", _key(), *_required(sa.Integer, "revision"), *_required(sa.JSON, "imported")
    )
    op.bulk_insert(state, [{"id": 1, "revision": 0, "imported": []}])
    op.create_table(
        "shelfcast_users",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "role password_hash"),
        *_required(sa.DateTime, "created_at"),
    )
    op.create_table(
        "shelfcast_sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        *_required(sa.Text, "name"),
        *_required(sa.DateTime, "expires"),
    )
    op.create_table(
        "shelfcast_saved_filters",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("author", "screen", "name")),
        *_required(sa.Text, "query"),
    )
    op.create_table(
        "shelfcast_events",
        _key(),
        *_required(sa.DateTime, "at"),
        *_required(sa.Text, "author action subject detail reason"),
    )
    op.create_table(
        "shelfcast_decisions",
        _key(),
        *_required(sa.Text, "kind author reason"),
        *_required(sa.JSON, "scope content"),
        *_required(sa.DateTime, "created_at"),
        *_optional(sa.Date, "first last"),
        *_optional(sa.DateTime, "undone_at"),
        *_optional(sa.Text, "undone_by"),
    )


def _runs() -> None:
    op.create_table("shelfcast_items", _key(), *_required(sa.Text, "key key_names"))
    op.create_table(
        "shelfcast_runs",
        _key(),
        *_required(sa.Text, "verb folder author summary"),
        *_required(sa.DateTime, "created_at"),
        *_required(sa.Integer, "revision"),
        *_required(sa.Boolean, "proposes replay pruned"),
        *_required(sa.JSON, "inputs workbooks"),
        *_optional(sa.Date, "as_of"),
    )
    op.create_table(
        "shelfcast_stock_counts",
        _key(),
        *_required(sa.Date, "as_of counted_on"),
        *_required(sa.Integer, "revision"),
        *_required(sa.LargeBinary, "on_hand"),
        *_optional(sa.LargeBinary, "days_to_receipt"),
    )
    op.create_table(
        "shelfcast_line_edits",
        _key("run", "shelfcast_runs.id"),
        _key("line"),
        *_required(sa.Double, "quantity"),
        *_required(sa.Date, "due_date"),
        *_required(sa.Integer, "version"),
        *_required(sa.Text, "author reason workbook typed"),
    )


def _order_book() -> None:
    op.create_table(
        "shelfcast_orders",
        _key(),
        sa.Column("po", sa.Text, nullable=False, unique=True),
        sa.Column("run", sa.Integer, sa.ForeignKey("shelfcast_runs.id"), nullable=False),
        sa.Column("status", sa.Text, nullable=False, index=True),
        *_required(sa.Text, "supplier destination author"),
        *_required(sa.Boolean, "transfer"),
        *_required(sa.Date, "order_date due_date"),
        *_required(sa.Integer, "lines"),
        *_required(sa.Double, "units received cancelled"),
        *_optional(_MONEY, "value min_order_value"),
        *_optional(sa.Date, "sent_date"),
        *_optional(sa.Integer, "approved_revision sent_revision"),
    )
    op.create_table(
        "shelfcast_order_lines",
        _key("run"),
        _key("line"),
        _order_id(),
        *_required(sa.Integer, "item_id version"),
        *_required(sa.Double, "quantity received cancelled"),
        *_required(sa.Date, "due_date promised_date"),
        *_optional(sa.Integer, "source_item_id"),
        *_optional(sa.Text, "description supplier_sku barcode"),
        *_optional(_MONEY, "unit_cost"),
        *_optional(sa.Double, "pack_size moq stated_days paused_days"),
    )
    op.create_table(
        "shelfcast_deliveries",
        _key(),
        _order_id(),
        sa.Column("date", sa.Date, nullable=False, index=True),
        *_required(sa.Integer, "revision item_id"),
        *_required(sa.Double, "units"),
        *_optional(sa.Double, "stated_days lead_days extra_days on_time"),
    )
    op.create_table(
        "shelfcast_receipts",
        _key("delivery_id", "shelfcast_deliveries.id"),
        _key("line"),
        *_required(sa.Integer, "item_id"),
        *_required(sa.Double, "quantity"),
    )

"""What the commands of a workspace share: opening it, and printing tables and outcomes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from shelfcast.cli.terminal import on_terminal
from shelfcast.core.errors import InputError, Notice
from shelfcast.storage.table_files import for_spreadsheets
from shelfcast.workspace.workspace import Workspace

_WIDEST = 120  # characters in a cell of a printed table


class Printed(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Folder = Annotated[
    Path,
    typer.Option(
        "--workspace", metavar="DIR", help="The workspace. Default: this folder.", show_default=False
    ),
]
Author = Annotated[str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the history.", show_default=False)]
Format = Annotated[Printed, typer.Option(help="How the table is printed.", case_sensitive=False)]
HERE = Path()


def new_app(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True, rich_markup_mode=None)


@contextmanager
def opened(folder: Path, author: str | None = None, bars: bool = True) -> Iterator[Workspace]:
    with on_terminal(bars):
        yield Workspace(folder, author=author)


def pairs(words: Sequence[str] | None, example: str) -> dict[str, str]:
    """Words such as ``sku=A`` by their names."""
    parts = [word.rpartition("=") if example.endswith("N") else word.partition("=") for word in words or ()]
    for word, (name, _, value) in zip(words or (), parts, strict=True):
        if not name.strip() or not value.strip():
            raise InputError(f"{word!r} is not understood. Write it like {example}.")
    found = {name.strip(): value.strip() for name, _, value in parts}
    if len(found) < len(parts):
        raise InputError(f"A name is given twice in {' '.join(words or ())}. Give each once.")
    return found


def show_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        typer.echo(f"{typer.style('Note:', fg='yellow')} {notice.message}")


def show_table(table: pl.DataFrame, format: Printed = Printed.TABLE, empty: str = "") -> None:
    """For people, columns that say nothing are left out, and ``empty`` stands for a table with no rows."""
    if format is Printed.CSV:
        typer.echo(for_spreadsheets(table.lazy()).collect().write_csv(), nl=False)
    elif format is Printed.JSON:
        typer.echo(table.write_json())
    elif table.is_empty():
        typer.echo(empty)
    else:
        columns = []
        for column in table:
            if any(cells := [_cell(value) for value in column]):
                width, side = max(map(len, [column.name, *cells])), ">" if column.dtype.is_numeric() else "<"
                columns.append([f"{cell:{side}{width}}" for cell in (column.name, *cells)])
        typer.echo("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))


def _cell(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, Decimal):
        return re.sub(r"(\.\d\d\d*?)0+$", r"\1", f"{value:,f}")
    if isinstance(value, float):
        return f"{value:,.10g}"
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))  # a terminal would act on these
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 3]}..."

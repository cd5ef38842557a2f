"""The benchmarks' tables as they stand in the docs."""

import re
from collections.abc import Mapping
from pathlib import Path

import polars as pl

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_MARKED = re.compile(r"^(<!-- benchmark (\w+): (.+?) -->)\n+(?:\|.*\n?)*", re.MULTILINE)


def marked(page: str) -> list[tuple[str, str]]:
    """The benchmark and the title of each table that a page shows."""
    return [(found[2], found[3]) for found in _MARKED.finditer(page)]


def with_tables(page: str, name: str, tables: Mapping[str, pl.DataFrame]) -> str:
    """The page with one benchmark's new tables. One that was not measured, for want of a rival, stays."""

    def renewed(found: re.Match[str]) -> str:
        if found[2] != name or found[3] not in tables:
            return found[0]
        had_table = "\n|" in found[0]
        return f"{found[1]}\n{markdown(tables[found[3]])}" + ("" if had_table else "\n")

    return _MARKED.sub(renewed, page)


def markdown(table: pl.DataFrame) -> str:
    """Text stands as it is, and numbers keep three significant digits or all their whole ones."""
    headings = [name.replace("_", " ") for name in table.columns]
    rule = ["---:" if kind.is_numeric() else "---" for kind in table.dtypes]
    rows = [headings, rule, *([_cell(value) for value in row] for row in table.rows())]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value)

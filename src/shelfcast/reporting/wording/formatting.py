"""Numbers and dates as a planner reads them."""

import re
from datetime import date
from functools import lru_cache

import polars as pl

from shelfcast.core.item_labels import grouping_columns as grouping_columns
from shelfcast.core.periods import Freq
from shelfcast.core.text import counted

_ACRONYMS = ("wape", "mape", "rmse", "nrmse", "mase", "rmsse", "vif", "sku", "id")
ROUNDS_TO_TEN = 9.95  # From here up, an amount is written without decimals.
# How the numbers of our result tables are written, by the ending of the column's name.
_FORMS = {
    ("wape", "mape", "pinball", "coverage", "service_level", "fill_rate", "chance"): ".1%",
    ("bias", "value_added"): "+.1%",
    ("mase", "rmsse", "nrmse", "elasticity", "coefficient", "low", "high"): ".2f",
    ("_change", "units_off"): "+,.0f",
}


def amount(value: float | None) -> str:
    """Units or money, with no more digits than mean something.

    >>> amount(12345.6), amount(2.46), amount(3.0)
    ('12,346', '2.5', '3')
    """
    if value is None or value != value:
        return "–"
    return (
        f"{value:,.0f}"
        if abs(value) >= ROUNDS_TO_TEN
        else f"{round(value, 1 if abs(value) >= 1 else 2) + 0:g}"
    )


def share(value: float | None, signed: bool = False) -> str:
    """A percentage, with a decimal only when it is small.

    >>> share(0.256), share(-0.031, signed=True)
    ('26%', '-3.1%')
    """
    if value is None or value != value:
        return "–"
    return f"{round(value, 4) + 0:{'+' if signed else ''},.{int(0 < abs(value) < ROUNDS_TO_TEN / 100)}%}"


def chance(value: float) -> str:
    """A probability, which is never shown as certain.

    >>> chance(0.951), chance(1.0)
    ('95%', 'over 99%')
    """
    return "over 99%" if value >= 0.995 else "under 1%" if value < 0.005 else f"{value:.0%}"


def title(column: str) -> str:
    """One of our column names as a heading.

    >>> title("order_value"), title("naive_wape")
    ('Order value', 'Naive WAPE')
    """
    words = " ".join(word.upper() if word in _ACRONYMS else word for word in column.split("_"))
    return words[:1].upper() + words[1:]


def cell(value: object, column: str) -> str:
    """Any value, in the form that suits its column.

    >>> cell(0.125, "naive_wape"), cell(0.6, "lift"), cell(-1.834, "elasticity"), cell(1500.0, "units_change")
    ('12.5%', '+60%', '-1.83', '+1,500')
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return day(value) if isinstance(value, date) else "" if value is None else str(value)
    if column == "lift":
        return share(value, signed=True)
    if column.endswith("_change") and not value:
        return ""
    form = next((form for endings, form in _FORMS.items() if column.endswith(endings)), None)
    return format(round(value, 4) + 0, form) if form else amount(value)


@lru_cache(4096)  # A large report writes the same few dates many times.
def day(when: date | None) -> str:
    return f"{when.day} {when:%b %Y}" if when else "–"


def short_day(when: date) -> str:
    return f"{when.day} {when:%b}"


def spelled(text: str) -> str:
    """A sentence of ours, with its dates as the report writes them.

    >>> spelled("It arrives on 2026-10-05.")
    'It arrives on 5 Oct 2026.'
    """
    return re.sub(r"\d{4}-\d\d-\d\d", lambda found: day(date.fromisoformat(found[0])), text)


def stretch(count: int, freq: Freq) -> str:
    """So many periods, to follow "last" or "next".

    >>> stretch(1, Freq.WEEK), stretch(13, Freq.WEEK)
    ('week', '13 weeks')
    """
    return str(freq) if count == 1 else counted(count, freq)


def amounts(values: pl.Expr) -> pl.Expr:
    """A column of text like `amount`'s."""
    rounded = pl.when(values.abs() >= ROUNDS_TO_TEN).then(values.round()).otherwise(values.round(1))
    text = rounded.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0")
    return text.str.reverse().str.replace_all(r"(\d{3})\B", "${1},").str.reverse()


def short_days(values: pl.Expr) -> pl.Expr:
    """A column of text like `short_day`'s."""
    return values.dt.strftime("%-d %b")


def labels(keys: pl.DataFrame) -> pl.Series:
    """Keys as one line of text. Where there are several, a bare number is named.

    >>> labels(pl.DataFrame({"store": ["12"], "sku": ["TEE-RED"]})).to_list()
    ['store 12 · TEE-RED']
    """
    parts = [
        pl.when(keys.width > 1, text.str.contains(r"^\d{1,4}$"))
        .then(f"{column.name} " + text)
        .otherwise(text)
        for place, column in enumerate(keys)
        for text in [pl.nth(place).cast(pl.String)]
    ]
    return keys.select(pl.concat_str(parts, separator=" · ", ignore_nulls=True).alias("label")).to_series()

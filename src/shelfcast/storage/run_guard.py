"""Stops a scheduled run whose size differs so much from the last that an input file is probably broken."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.storage.atomic_folder import locked_for_reading
from shelfcast.storage.manifest import RECORD_FORMAT, damaged, read_record

# Each size in run.json that is watched: its name for people, and the share by which it may move.
WATCHED = {
    "rows": ("rows of sales", 0.2),
    "series": ("series", 0.2),
    "order_value": ("order value", 0.5),
    "order_units": ("units ordered", 0.5),
}


def refuse_jumps(folder: Path, sizes: Mapping[str, float], limit: float | None = None) -> None:
    """Raise if a size has jumped against the run in the folder. A first run has nothing to jump from."""
    with locked_for_reading(folder):
        if not (folder / "run.json").exists():
            return
        before = read_record(folder / "run.json", RECORD_FORMAT, "run").get("sizes", {})
    try:
        found = list(jumps(before, sizes, limit))
    except (AttributeError, TypeError, ZeroDivisionError):
        raise damaged(folder / "run.json", "run", "has sizes that cannot be read") from None
    if found:
        raise InputError(
            f"Nothing was published, because of {option('strict')}: {'; '.join(found)}. {folder} still holds "
            "the previous run. Check the input files; if they are right, run once without "
            f"{option('strict')}."
        )


def jumps(before: Mapping[str, float], now: Mapping[str, float], limit: float | None = None) -> Iterator[str]:
    """Each jump, in words. Rows may grow with the history.

    >>> list(jumps({"series": 100, "order_value": 80}, {"series": 60, "order_value": 90}))
    ['series went from 100 to 60, over the limit of 20%']
    """
    priced = bool(before.get("order_value") or now.get("order_value"))
    for name, (words, usual) in WATCHED.items():
        if name not in before or name not in now or (name == "order_units" and priced):
            continue
        share = usual if limit is None else limit
        growth = max(now.get("periods", 1) / before.get("periods", 1), 1) if name == "rows" else 1
        if not before[name] * (1 - share) <= now[name] <= before[name] * growth * (1 + share):
            yield f"{words} went from {before[name]:,.0f} to {now[name]:,.0f}, over the limit of {share:.0%}"

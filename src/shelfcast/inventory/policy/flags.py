"""What an order run has to say about particular keys: a note on each row, and a notice for the run."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Texts
from shelfcast.core.errors import Notice
from shelfcast.core.text import counted, listed


@dataclass(frozen=True, eq=False)
class LineFlag:
    """``note`` goes on each of the ``rows``. With a ``code`` the run gives a notice too."""

    rows: Bools
    note: str
    code: str = ""
    remedy: str = ""


@dataclass
class LineFlags:
    """Collected while orders are worked out.

    >>> flags = LineFlags()
    >>> flags.warn(np.array([False, True]), "dormant", "dormant", "Check it.")
    >>> flags.notes(2).tolist(), flags.notices(pl.DataFrame({"sku": ["A", "B"]}))[0].message
    (['', 'dormant'], "1 item ('B'): dormant. Check it.")
    """

    raised: list[LineFlag] = field(default_factory=list)

    def note(self, rows: Bools, note: str) -> None:
        self.warn(rows, "", note)

    def warn(self, rows: Bools, code: str, note: str, remedy: str = "") -> None:
        if rows.any():
            self.raised.append(LineFlag(rows, note, code, remedy))

    def notes(self, count: int) -> Texts:
        notes = np.full(count, "", dtype=object)
        for flag in self.raised:
            earlier = notes[flag.rows]
            notes[flag.rows] = np.where(earlier == "", "", earlier + "; ") + flag.note
        return notes

    def notices(self, keys: pl.DataFrame) -> tuple[Notice, ...]:
        return tuple(Notice(flag.code, _message(flag, keys)) for flag in self.raised if flag.code)


def _message(flag: LineFlag, keys: pl.DataFrame) -> str:
    rows = np.flatnonzero(flag.rows)
    examples = f" ({listed((' / '.join(key) for key in keys[rows[:4]].rows()), 3)})"
    return f"{counted(len(rows), 'item')}{examples}: {flag.note}. {flag.remedy}".strip()

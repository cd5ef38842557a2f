"""What an order run has to say about particular keys: a note on each row, and a notice for the run."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Texts
from shelfcast.core.errors import Notice
from shelfcast.core.text import counted, listed


@dataclass(frozen=True, eq=False)
class Remark:
    """``note`` goes on each of the ``rows``. With a ``code`` the run gives a notice too."""

    rows: Bools
    note: str
    code: str = ""
    remedy: str = ""


@dataclass
class LineFlags:
    """Collected while orders are worked out.

    >>> remarks = LineFlags()
    >>> remarks.warn(np.array([False, True]), "dormant", "dormant", "Check it.")
    >>> remarks.notes(2).tolist(), remarks.notices(pl.DataFrame({"sku": ["A", "B"]}))[0].message
    (['', 'dormant'], "1 item ('B'): dormant. Check it.")
    """

    made: list[Remark] = field(default_factory=list)

    def note(self, rows: Bools, note: str) -> None:
        self.warn(rows, "", note)

    def warn(self, rows: Bools, code: str, note: str, remedy: str = "") -> None:
        if rows.any():
            self.made.append(Remark(rows, note, code, remedy))

    def notes(self, count: int) -> Texts:
        notes = np.full(count, "", dtype=object)
        for remark in self.made:
            notes[remark.rows] = [
                f"{old}; {remark.note}" if old else remark.note for old in notes[remark.rows]
            ]
        return notes

    def notices(self, keys: pl.DataFrame) -> tuple[Notice, ...]:
        return tuple(Notice(remark.code, _message(remark, keys)) for remark in self.made if remark.code)


def _message(remark: Remark, keys: pl.DataFrame) -> str:
    rows = np.flatnonzero(remark.rows)
    examples = f" ({listed((' / '.join(key) for key in keys[rows[:4]].rows()), 3)})"
    return f"{counted(len(rows), 'item')}{examples}: {remark.note}. {remark.remedy}".strip()

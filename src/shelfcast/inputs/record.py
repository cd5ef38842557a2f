"""What was inferred and what was cleaned, for `check`, run.json and the report."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, SupportsFloat

from shelfcast.core.errors import Notice
from shelfcast.core.panel import Panel
from shelfcast.inputs.options import ReadOptions


@dataclass(frozen=True)
class ColumnRole:
    file: str
    column: str
    role: str


@dataclass(frozen=True)
class Finding:
    """One inference or cleaning, of ``count`` rows, cells or keys. With ``warn`` it is a notice too."""

    code: str
    file: str
    message: str
    count: int = 0
    warn: bool = False


@dataclass
class Record:
    """Filled in while files are read.

    >>> record = Record()
    >>> record.warn("garbled", "sales.csv", "2 cells are not numbers.", 2)
    >>> record.notices[0].message
    'sales.csv: 2 cells are not numbers.'
    """

    columns: list[ColumnRole] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._named = {(known.file, known.column) for known in self.columns}

    def role(self, file: str, column: str, role: str) -> None:
        if (file, column) in self._named:
            self.columns = [known for known in self.columns if (known.file, known.column) != (file, column)]
        self._named.add((file, column))
        self.columns.append(ColumnRole(file, column, role))

    def note(self, code: str, file: str, message: str, count: int = 0, warn: bool = False) -> None:
        if (finding := Finding(code, file, message, int(count), warn)) not in self.findings:
            self.findings.append(finding)

    def warn(self, code: str, file: str, message: str, count: int = 0) -> None:
        self.note(code, file, message, count, warn=True)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(Notice(f.code, f"{f.file}: {f.message}") for f in self.findings if f.warn)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False)
class Reading:
    """A panel and how it came about. Reading the same files with ``options`` gives the same panel."""

    panel: Panel
    record: Record
    options: ReadOptions

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.record.notices

    def to_dict(self) -> dict[str, Any]:
        return {"settings": self.options.settings(), **self.record.to_dict()}


def counted(count: SupportsFloat, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "row"), counted(2, "series")
    ('1 row', '1,200 rows', '2 series')
    """
    return f"{float(count):,.0f} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def listed(values: Iterable[object], most: int = 5, last: str = "and") -> str:
    """The first few values, quoted, for a message.

    >>> listed("ab"), listed("abc", most=2)
    ("'a' and 'b'", "'a', 'b' and more")
    """
    shown = [f"'{str(value)[:60]}'" for value in islice(values, most + 1)]
    if len(shown) > most:
        shown[-1] = "more"
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)

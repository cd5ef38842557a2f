"""What was inferred and what was cleaned, for `check`, run.json and the report."""

from dataclasses import asdict, dataclass, field
from typing import Any

from shelfcast.core.errors import Notice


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
class IngestLog:
    """Filled in while files are read.

    >>> record = IngestLog()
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

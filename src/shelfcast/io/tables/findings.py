"""What was inferred and what was cleaned, for `check`, run.json and the report."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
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


class IngestLog:
    """The roles of the columns and the findings, which are filled in while files are read.

    >>> log = IngestLog()
    >>> log.note("garbled", "sales.csv", "2 cells are not numbers.", 2, warn=True)
    >>> log.notices[0].message
    'sales.csv: 2 cells are not numbers.'
    """

    def __init__(self, columns: Iterable[ColumnRole] = (), findings: Iterable[Finding] = ()) -> None:
        self._roles = {(role.file, role.column): role for role in columns}
        self.findings = list(dict.fromkeys(findings))
        self.left_out: list[str] = []  # the messages of the findings that removed rows

    @property
    def columns(self) -> list[ColumnRole]:
        return list(self._roles.values())

    def role(self, file: str, column: str, role: str) -> None:
        self._roles[file, column] = ColumnRole(file, column, role)

    def note(self, code: str, file: str, message: str, count: int = 0, warn: bool = False) -> None:
        if (finding := Finding(code, file, message, count, warn)) not in self.findings:
            self.findings.append(finding)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(Notice(f.code, f"{f.file}: {f.message}") for f in self.findings if f.warn)

    def to_dict(self) -> dict[str, Any]:
        return {"columns": list(map(asdict, self.columns)), "findings": list(map(asdict, self.findings))}

"""What a run tells its user when something is wrong or worth a look."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

# A password that was not percent-encoded may itself hold an @ or a space.
_URL_PASSWORD = re.compile(r"(://[^:/\s]*:)(?:\S*|[^@\n]*)@")
_QUERY_PASSWORD = re.compile(
    r"([?&;]\w*(?:password|passwd|pwd|secret|token|odbc_connect)=)[^&\s]*?(?=#\w+\b[^&]*$|[&\s]|$)", re.I
)


def without_passwords(text: str) -> str:
    """The text with the password of any database address hidden.

    >>> without_passwords("postgresql://ann:p@ss@db/shop#sales")
    'postgresql://ann:***@db/shop#sales'
    """
    return _QUERY_PASSWORD.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text)) if "://" in text else text


class InputError(ValueError):
    """A problem with the user's files or options. The message gives the cause and the remedy."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_passwords(message))


@dataclass(frozen=True)
class Choice:
    """One answer to a `Question`: the ``options`` to add to the run, and ``examples`` from the file."""

    label: str
    options: Mapping[str, Any]
    examples: tuple[str, ...] = ()


class Question(InputError):
    """The files can be read in more than one way, and ``option`` settles which.

    The likeliest of the ``choices`` is first. There are none where the answer has to be typed.

    >>> question = Question("Day or month first?", "date_order", [Choice("Day", {"date_order": "dmy"})])
    >>> question.to_dict()["choices"]
    [{'label': 'Day', 'options': {'date_order': 'dmy'}, 'examples': ()}]
    """

    def __init__(self, message: str, option: str = "", choices: Iterable[Choice] = ()) -> None:
        super().__init__(message)
        self.option, self.choices = option, tuple(choices)

    def to_dict(self) -> dict[str, Any]:
        return {"message": str(self), "option": self.option, "choices": list(map(asdict, self.choices))}


class MissingLeadTimes(Question):
    """``suppliers`` counts the items without a lead time, by their supplier's name. "" is no supplier."""

    def __init__(self, message: str, suppliers: Mapping[str, int] | None = None) -> None:
        super().__init__(message)
        self.suppliers = dict(sorted((suppliers or {}).items()))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "suppliers": [{"supplier": s, "items": n} for s, n in self.suppliers.items()]
        }


@dataclass(frozen=True)
class Notice:
    """A warning that does not stop the run. ``code`` is stable, for scripts; ``message`` is for people."""

    code: str
    message: str

"""What a run tells its user when something is wrong or worth a look."""

from dataclasses import dataclass


class InputError(ValueError):
    """A problem with the user's files or options. The message gives the cause and the remedy."""


@dataclass(frozen=True)
class Notice:
    """A warning that does not stop the run. ``code`` is stable, for scripts; ``message`` is for people."""

    code: str
    message: str

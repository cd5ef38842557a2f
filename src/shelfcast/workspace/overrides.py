"""Saved overrides as the rules of a run, and the rules of a file as overrides to save."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import cast

from shelfcast.core.errors import Notice
from shelfcast.core.periods import Periods
from shelfcast.core.text import counted
from shelfcast.forecasting.overrides import Amount, Override
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.scopes import Labels


def current_overrides(decisions: Sequence[Decision], history: Periods) -> list[Decision]:
    """Those that do not end within the history."""
    today = cast(date, history.starts(len(history)).item())
    return [each for each in decisions if each.kind == "override" and (each.last or date.max) >= today]


def as_rule(decision: Decision, labels: Labels) -> Override:
    ((amount, value),) = decision.content.items()
    dates = decision.first, decision.last
    return Override(
        decision.scope, labels.rows(decision.scope), cast(Amount, amount), value, *dates, decision.reason
    )


@dataclass(frozen=True)
class ImportedOverrides:
    """What a file adds to the saved overrides, and those that it replaces."""

    added: tuple[Decision, ...]
    replaced: tuple[Decision, ...]
    fingerprints: tuple[str, ...]  # of all its rules

    @classmethod
    def from_rules(
        cls, rules: Sequence[Override], saved: Sequence[Decision], last_file: Collection[str]
    ) -> "ImportedOverrides":
        """A rule that the last file had too is not saved again, or it could never be undone. A saved one that
        this file lacks stays, unless the file has a new rule of its kind for its scope and dates."""
        given = [
            Decision(
                "override", dict(sorted(r.scope.items())), {r.amount: r.value}, r.first, r.last, r.reason
            )
            for r in rules
        ]
        fingerprints, known = {each.fingerprint for each in given}, {each.fingerprint for each in saved}
        added = [
            each for each in given if each.fingerprint not in known and each.fingerprint not in last_file
        ]
        rivals: dict[str, list[Decision]] = {}
        for each in added:
            rivals.setdefault(_subject(each), []).append(each)
        replaced = [
            old
            for old in saved
            if old.fingerprint not in fingerprints
            and any(_supersedes(new, old) for new in rivals.get(_subject(old), ()))
        ]
        return cls(tuple(added), tuple(replaced), tuple(sorted(fingerprints)))

    def notices(self, saved: Sequence[Decision]) -> list[Notice]:
        """``saved`` are the current overrides before this file."""
        in_file, in_force = set(self.fingerprints), {each.fingerprint for each in (*saved, *self.added)}
        others = [each for each in saved if each.fingerprint not in in_file and each not in self.replaced]
        messages = {
            f"Saved {counted(len(self.added), 'override')} from the file for later runs too"
            + f", in place of {len(self.replaced):,} earlier" * bool(self.replaced)
            + ".": self.added,
            f"The file lacks {counted(len(others), 'saved override')}, which still apply. To end one, see "
            "`shelfcast decide list` and `shelfcast decide undo`.": others,
            "Some of the file's overrides have ended or were undone, and do not apply.": in_file - in_force,
        }
        return [Notice("overrides-saved", message) for message, found in messages.items() if found]


def _subject(decision: Decision) -> str:
    return repr((decision.scope, *decision.content))


def _supersedes(new: Decision, old: Decision) -> bool:
    """Percentages compound, so any overlap counts. A quantity for fewer dates stands within another."""
    if "percent" not in new.content:
        return (new.first, new.last) == (old.first, old.last)
    return max(new.first or date.min, old.first or date.min) <= min(
        new.last or date.max, old.last or date.max
    )

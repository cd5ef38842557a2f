"""Linear and mixed-integer programmes, built from arrays and solved by HiGHS."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shelfcast.core.arrays import Floats, Ints

NONE = -1  # in place of a column: a term that is left out


class SolverError(RuntimeError):
    """HiGHS failed, so that nothing that it returned can be used."""


@dataclass(frozen=True, eq=False)
class Found:
    """The best ``values`` of the columns, with a last 0 for `NONE`; None if the search found none."""

    values: Floats | None
    bound: float
    timed_out: bool


@dataclass
class LinearModel:
    """Columns and rows, added an array at a time."""

    upper: list[Floats] = field(default_factory=list)
    cost: list[Floats] = field(default_factory=list)
    whole: list[Floats] = field(default_factory=list)
    entries: list[tuple[Ints, Ints, Floats]] = field(default_factory=list)
    at_least: list[Floats] = field(default_factory=list)

    def columns(self, upper: Any, cost: ArrayLike = 0.0, whole: bool = False, where: Any = True) -> Ints:
        """Variables from 0 to ``upper``, in its shape. Where there is none, its number is `NONE`."""
        where = np.broadcast_to(where, np.shape(upper))
        numbers = np.full(where.shape, NONE)
        numbers[where] = sum(map(len, self.upper)) + np.arange(where.sum())
        for parts, values in ((self.upper, upper), (self.cost, cost), (self.whole, whole)):
            parts.append(np.broadcast_to(values, where.shape)[where].astype(np.float64))
        return numbers

    def rows(self, terms: list[tuple[Ints, Any]], at_least: Any = 0.0, where: Any = True) -> None:
        """For each place, the sum of the terms (columns and coefficients) is at least so much."""
        shape = np.broadcast_shapes(*(columns.shape for columns, _ in terms))
        where = np.broadcast_to(where, shape)
        numbers = self.sums(np.broadcast_to(at_least, shape)[where])
        for columns, coefficients in terms:
            self.add(numbers, *(np.broadcast_to(each, shape)[where] for each in (columns, coefficients)))

    def sums(self, at_least: Floats) -> Ints:
        """New rows, to which `add` gives their terms."""
        self.at_least.append(at_least.astype(np.float64))
        return sum(map(len, self.at_least[:-1])) + np.arange(len(at_least))

    def add(self, rows: Ints, columns: Ints, coefficients: Any) -> None:
        used = (columns != NONE) & (coefficients != 0)
        self.entries.append((rows[used], columns[used], np.broadcast_to(coefficients, used.shape)[used]))

    def solve(
        self, offset: float, deadline: float, gap: float, nodes: int, start: tuple[Ints, Floats] | None = None
    ) -> Found:
        """Search until within ``gap`` of the best, for at most so many branches or until the deadline."""
        import highspy

        highs = new_highs()
        check(highs.passModel(self._as_lp(offset)))
        highs.setOptionValue("mip_rel_gap", gap)
        highs.setOptionValue("mip_max_nodes", nodes)
        highs.setOptionValue("mip_feasibility_tolerance", 1e-8)
        highs.setOptionValue("time_limit", max(deadline - time.monotonic(), 0.01))
        if start:
            highs.setSolution(len(start[0]), start[0].astype(np.int32), start[1].astype(float))
        check(highs.run())
        status, info, kinds = highs.getModelStatus(), highs.getInfo(), highspy.HighsModelStatus
        if status not in (kinds.kOptimal, kinds.kTimeLimit, kinds.kSolutionLimit):
            raise SolverError(f"HiGHS ended with the status {status.name}.")
        feasible = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        return Found(
            values=np.append(highs.getSolution().col_value, 0) if feasible else None,
            bound=info.mip_dual_bound if np.isfinite(info.mip_dual_bound) else 0.0,
            timed_out=status == kinds.kTimeLimit,
        )

    def _as_lp(self, offset: float) -> Any:
        import highspy
        from scipy.sparse import csc_array

        upper, at_least = np.concatenate(self.upper), np.concatenate(self.at_least)
        rows, columns, values = map(np.concatenate, zip(*self.entries, strict=True))
        matrix = csc_array((values.astype(np.float64), (rows, columns)), shape=(len(at_least), len(upper)))
        lp: Any = highspy.HighsLp()
        lp.num_row_, lp.num_col_ = matrix.shape
        lp.offset_, lp.col_cost_ = offset, np.concatenate(self.cost)
        lp.col_lower_, lp.col_upper_ = np.zeros(len(upper)), upper
        lp.row_lower_, lp.row_upper_ = at_least, np.full(len(at_least), np.inf)
        lp.a_matrix_.start_ = matrix.indptr
        lp.a_matrix_.index_ = matrix.indices
        lp.a_matrix_.value_ = matrix.data
        lp.integrality_ = [highspy.HighsVarType(int(whole)) for whole in np.concatenate(self.whole)]
        return lp


def new_highs() -> Any:
    """A silent solver. Its threads are left unset: HiGHS keeps one pool of them, which the calling program
    may have sized already, and refuses to run with any other number."""
    import highspy

    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    highs.setOptionValue("output_flag", False)
    return highs


def check(status: Any) -> None:
    if status.name == "kError":
        raise SolverError("HiGHS reported an error.")

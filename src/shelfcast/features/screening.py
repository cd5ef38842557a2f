"""Whether features that tell one date from another help, or would only be memorised.

Last year's season and the state of related series take one value for many rows. Where those rows also share
their luck, as when all stores run one promotion, a model can learn the luck by them. A linear model tried on
blocks of periods that it was not fitted to shows which it is, for a hundredth of the cost of a fit.
"""

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio

BLOCKS, MIN_BLOCKS = 6, 5  # with fewer, there are too few dates to learn from or to test on
MAX_ROWS = 40_000
PENALTY = 0.01
TOLERATED_LOSS = 0.004


def misleads(values: Floats, doubted: Bools, outcome: Floats, weight: Floats, block: Ints) -> bool:
    """Whether the ``doubted`` columns clearly worsen predictions of the ``outcome`` in unseen blocks."""
    if len(np.unique(block)) < MIN_BLOCKS:
        return True
    rows = slice(None, None, len(values) // MAX_ROWS + 1)
    centred = values[rows] - known_mean(values[rows], axis=0, otherwise=0)
    scaled = np.nan_to_num(ratio(centred, np.sqrt(known_mean(centred**2, axis=0)), 0)).clip(-5, 5)
    data = np.column_stack([scaled, np.ones(len(scaled)), outcome[rows] - outcome.mean()]) * np.sqrt(
        weight[rows, None]
    )
    products = [(part := data[block[rows] % BLOCKS == at]).T @ part for at in range(BLOCKS)]

    def error(columns: Bools) -> float:
        used, total = np.flatnonzero(np.append(columns, True)), 0.0
        for held in products:
            rest = np.sum(products, axis=0) - held
            fit = np.linalg.solve(
                rest[np.ix_(used, used)] + PENALTY * len(data) * np.eye(len(used)), rest[used, -1]
            )
            total += held[-1, -1] - 2 * fit @ held[used, -1] + fit @ held[np.ix_(used, used)] @ fit
        return total

    return error(np.ones_like(doubted)) > (1 + TOLERATED_LOSS) * error(~doubted)

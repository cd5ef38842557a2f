"""The result of `simulate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from shelfcast.inventory.simulation.comparison import Simulation
from shelfcast.io.dataset import Dataset
from shelfcast.results.result import Result


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Simulated(Result):
    """A replay of the history under several ordering policies, with forecasts by ``model``."""

    dataset: Dataset
    model: str
    simulation: Simulation

    def tables(self) -> Mapping[str, pl.DataFrame]:
        found = self.simulation
        tables = {
            "simulation": found.policies,
            "service_curve": found.curve,
            "simulation_items": found.items,
            "simulation_history": found.history,
        }
        return tables | ({"bullwhip": found.bullwhip} if len(found.bullwhip) else {})

    def summary(self) -> list[str]:
        lines = self.simulation.headline.splitlines()
        for level, shared, own in self.simulation.bullwhip.drop_nulls().rows():
            lines.append(
                f"Level {level} orders with {shared:.1f} times the variance of end demand, and with "
                f"{own:.1f} times if each place forecasts from the orders that it receives."
            )
        return lines

    def record(self) -> dict[str, Any]:
        policies = self.simulation.policies.to_dicts()
        return {"model": self.model, "policies": policies, "reading": self.dataset.to_dict()}

    def plot(self) -> Any:
        """Service against stock for each policy, as a Plotly figure."""
        from shelfcast.reporting.plots import plot_simulation

        return plot_simulation(self.simulation)

"""The planner's overrides, and the scenarios to compare with the plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from shelfcast.api.memory import memory
from shelfcast.api.settings import ForecastSettings
from shelfcast.core.arrays import widen
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.progress import tracked
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.text import counted, listed
from shelfcast.forecasting.overrides import Override, apply_overrides, describe
from shelfcast.io.dataset import Dataset
from shelfcast.io.override_files import APPLIED_TABLE, carried_overrides, read_overrides
from shelfcast.io.plan.reader import with_plan
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.table import Table, read_table
from shelfcast.results.run import Run
from shelfcast.results.scenarios import PLAN, Scenario, unchanged_notices


@dataclass(frozen=True, eq=False)
class Corrections:
    """These files are read before the model is fitted, so that a mistake in one is reported at once."""

    rules: tuple[Override, ...]
    plans: Mapping[str, Table] = field(default_factory=dict)  # a name with a plus adds to the run's own plan
    planned: bool = False
    notices: tuple[Notice, ...] = ()

    @classmethod
    def read(cls, settings: ForecastSettings, dataset: Dataset) -> "Corrections":
        rules, notices = _overrides(settings, dataset)
        plans = {
            name: read_table(source, "plan", dataset.options, IngestLog())
            for name, source in _named_plans(settings).items()
        }
        return cls(rules, plans, settings.plan is not None, tuple(notices))

    def panels(self, dataset: Dataset) -> dict[str, Panel]:
        """The dataset's panel under each scenario."""
        return {
            name.removesuffix("+").strip(): _under_plan(dataset, name, table, self.planned)
            for name, table in self.plans.items()
        }

    def applied(self, run: Run, panels: Mapping[str, Panel]) -> Run:
        """The run with the overrides, and with the scenarios of these `panels`."""
        overridden = apply_overrides(run.forecast, run.panel, self.rules) if self.rules else None
        final, scenarios = overridden.final if overridden else run.forecast, []
        for name in tracked("Trying scenarios", list(panels)) if panels else ():
            panel = run.saved.adopt(panels[name])
            forecast = run.fitted.predict(panel).head(final.horizon)
            forecast = apply_overrides(forecast, panel, self.rules).final if self.rules else forecast
            scenarios.append(Scenario(name, SellingPrices.from_panel(panel, final.horizon), forecast))
        read = (notice for table in self.plans.values() for notice in table.log.notices)
        notices = (*run.notices, *unchanged_notices(scenarios, final, run.model), *read)
        return replace(
            run, forecast=final, overridden=overridden, scenarios=tuple(scenarios), notices=notices
        )


def _overrides(settings: ForecastSettings, dataset: Dataset) -> tuple[tuple[Override, ...], list[Notice]]:
    """The overrides that were given, or else those of the folder's last run. A workspace has its own."""
    if memory().in_workspace:
        source = settings.overrides
        given = () if source is None else read_overrides(source, dataset.panel, dataset.options)
        return memory().overrides(given, dataset.panel), []
    earlier = () if settings.out is None else carried_overrides(settings.out, dataset.panel)
    if settings.overrides is None:
        message = (
            f"Kept {counted(len(earlier), 'override')} from the last run in this folder. To change that, "
            f"edit the workbook and give it as {option('overrides')}, or delete "
            f"{APPLIED_TABLE}.{settings.format}."
        )
        return earlier, [Notice("overrides-kept", message)] if earlier else []
    rules = read_overrides(settings.overrides, dataset.panel, dataset.options)
    present = {describe(rule.scope) for rule in rules}
    dropped = [describe(rule.scope) for rule in earlier if describe(rule.scope) not in present]
    message = f"The last run's overrides for {listed(dropped)} are not in the new file and no longer apply."
    return rules, [Notice("overrides-dropped", message)] if dropped else []


def _named_plans(settings: ForecastSettings) -> dict[str, Any]:
    if isinstance(given := settings.scenario, Mapping):
        pairs = list(given.items())
    else:
        pairs = [(name, path) for name, _, path in (text.partition("=") for text in given)]
    taken = {PLAN}
    for name, source in pairs:
        bare = name.removesuffix("+").strip()
        if not bare or (isinstance(source, str) and not source):
            raise InputError(
                f"The scenario '{name}' needs a name and a file, as in {option('scenario', 'sale=sale.csv')}."
            )
        if bare in taken:
            raise InputError(f"The name '{bare}' is taken by another scenario or the plan. Choose another.")
        taken.add(bare)
    return dict(pairs)


def _under_plan(dataset: Dataset, name: str, table: Table, planned: bool) -> Panel:
    """The panel with the table in the plan's place or, if the name ends in a plus, on top of the plan."""
    base = panel = dataset.panel
    if planned and not name.endswith("+"):
        now = len(panel.periods)
        base = panel.with_drivers(replace(d, values=widen(d.values, now)) for d in panel.drivers)
    other = with_plan(base, table) if len(table) else base
    learned = [driver.name for driver in panel.drivers if driver.known]
    changed = [d for d in other.drivers if d.known and d.kind not in (Kind.UPLIFT, Kind.OPEN)]
    if unseen := [driver.name for driver in changed if driver.name not in learned]:
        raise InputError(
            f"Scenario {name} sets {listed(unseen)}, which the model does not know ahead. It can set "
            f"{listed([*learned, 'uplift'], 30, 'or')}. To plan a column of the sales, name it in "
            f"{option('known')}."
        )
    return other

"""A forecast in parts: the ordinary pipeline for each, ending in Parquet files, and a `Run` of them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shelfcast.api.corrections import Corrections
from shelfcast.api.distributed import Partitioned, merging
from shelfcast.api.distributed.sources import dealt
from shelfcast.api.distributed.worker import Done
from shelfcast.api.pipeline import corrected_run
from shelfcast.api.settings import ForecastSettings
from shelfcast.core.arrays import Bools, Floats, Ints, positions_in
from shelfcast.core.forecast import Forecast
from shelfcast.core.progress import step
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.supply import Stock
from shelfcast.ensembles.partitioned import interleaved, stacked
from shelfcast.forecasting.overrides import Overridden, overridden_means
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.io.dataset import Dataset
from shelfcast.io.tables.findings import IngestLog
from shelfcast.results.explanation import contribution_table
from shelfcast.results.partitioned_run import PartitionedRun, WorkFolder
from shelfcast.results.run import Run
from shelfcast.results.scenarios import Scenario, unchanged_notices
from shelfcast.storage.table_files import write_table

Explaining = Callable[[Run], dict[str, Floats]]


@dataclass(frozen=True, eq=False)
class PartForecast:
    """What comes back from a part.

    ``forecast``, ``prices`` and ``scenarios`` cover the series that were asked back, and ``folds``,
    ``overridden`` and ``contributions`` those that are shown. The history stays with the worker.
    """

    files: dict[str, Path]
    saved: SavedModel
    forecast: Forecast
    prices: SellingPrices
    scenarios: tuple[Scenario, ...]
    folds: merging.SentFolds
    overridden: Overridden | None
    contributions: dict[str, Floats]
    status: ItemStatus
    sizes: dict[str, float]


@dataclass(frozen=True, eq=False)
class InParts:
    """Sales that `forecast_run` is to forecast a part at a time, and perhaps to split into contributions."""

    parts: Partitioned
    settings: ForecastSettings
    folder: WorkFolder | None = None
    explaining: Explaining | None = None

    def run(self, horizon: int, corrections: Corrections, stock: Stock | None) -> PartitionedRun:
        parts, asked = self.parts, self.settings
        returned = np.arange(len(parts.outline.panel)) if stock or asked.by or asked.scenario else parts.shown
        saved, plan = asked.load_model and Path(asked.load_model).resolve(), asked.plan is not None
        settings = parts.sent(
            asked, "model", "quantiles", horizon=horizon, load_model=saved, plan="" if plan else None
        )
        stocks = [
            stock and stock.select(np.setdiff1d(stock.of_series[rows], [-1]), rows) for rows in parts.rows
        ]
        with self.folder or parts.work_folder() as folder:
            own = self._corrections(settings, corrections, stocks, folder)
            given = zip(own, stocks, parts.within(parts.shown), parts.within(returned), strict=True)
            jobs = [partial(_forecast_part, settings, self.explaining, *each) for each in given]
            done = parts.map("Forecasting the parts", jobs, folder)
            with step("Gathering"):
                return self._gathered(done, returned, corrections, folder)

    def _corrections(
        self,
        settings: ForecastSettings,
        whole: Corrections,
        stocks: Sequence[Stock | None],
        folder: WorkFolder,
    ) -> list[Corrections]:
        """Each part's own. To share one quantity among several parts, they are all forecast once before."""
        parts, rules, final = self.parts, whole.rules, None
        if any(
            rule.amount != "percent" and np.ptp(parts.division.part_of[rule.rows])
            for rule in rules
            if len(rule.rows)
        ):
            done = parts.map(
                "Sharing out overrides", [partial(_means, settings, each) for each in stocks], folder
            )
            mean, on_sale = (
                interleaved(each, parts.rows) for each in zip(*(d.value for d in done), strict=True)
            )
            final = overridden_means(mean, parts.clock.after(mean.shape[1]), on_sale, rules)[0]
        plans = {name: dealt(table, parts.outline.panel, parts.rows) for name, table in whole.plans.items()}
        return [
            replace(
                whole,
                rules=tuple(rule.within(rows, final) for rule in rules),
                plans={name: replace(tables[part], log=IngestLog()) for name, tables in plans.items()},
            )
            for part, rows in enumerate(parts.rows)
        ]

    def _gathered(
        self, results: list[Done[PartForecast]], returned: Ints, corrections: Corrections, folder: WorkFolder
    ) -> PartitionedRun:
        parts, done, seed = self.parts, [each.value for each in results], self.settings.chosen_model().seed
        places, among, visible = (
            parts.places(parts.shown),
            parts.places(returned),
            positions_in(parts.shown, returned),
        )
        whole, order = stacked([part.forecast for part in done], among), np.concatenate(among).argsort()
        forecast, dataset, saved = whole.select(visible), parts.shown_dataset(folder), done[0].saved
        if not self.settings.load_model:
            saved = merging.joined_model([part.saved for part in done], parts.division)
        scenarios = tuple(
            Scenario(
                own[0].name,
                SellingPrices.joined([each.prices for each in own]).select(order),
                stacked([each.forecast for each in own], among),
                shown=visible,
            )
            for own in zip(*(part.scenarios for part in done), strict=True)
        )
        panel, rules = saved.adopt(dataset.panel), tuple(r.within(parts.shown) for r in corrections.rules)
        partial = (
            "drivers, effects and charts"
            if self.explaining
            else "report's and workbook's forecasts and accuracy"
        )
        return PartitionedRun(
            notices=(*parts.notices(results, partial), *unchanged_notices(scenarios, whole, saved.label)),
            dataset=dataset,
            panel=panel,
            saved=saved,
            forecast=forecast,
            folds=merging.joined_folds([part.folds for part in done], places, panel),
            overridden=merging.joined_overrides([part.overridden for part in done], places, forecast, rules),
            scenarios=scenarios,
            quantiles=tuple(sorted(set(self.settings.quantiles))),
            seed=seed,
            parts=tuple(map(parts.division.label, range(len(done)))),
            shown=parts.shown,
            stored=merging.joined_tables([part.files for part in done], parts.division),
            contributions={
                name: interleaved([part.contributions[name] for part in done], places)
                for name in done[0].contributions
            },
            whole=replace(whole, context=replace(parts.outline.context(), seed=seed)),
            whole_prices=SellingPrices.joined([part.prices for part in done]).select(order),
            whole_status=ItemStatus.joined([part.status for part in done]).select(
                np.concatenate(parts.rows).argsort()
            ),
            whole_sizes=merging.joined_sizes([part.sizes for part in done]),
            work_folder=folder,
        )


def _means(
    settings: ForecastSettings, stock: Stock | None, dataset: Dataset, folder: Path
) -> Done[tuple[Floats, Bools]]:
    """The part's forecast without overrides, and where it is on sale."""
    run = corrected_run(
        settings, settings.forecaster(), dataset.stocked(stock) if stock else dataset, Corrections(())
    )
    return Done((run.forecast.mean, run.panel.on_sale(run.forecast.horizon)))


def _forecast_part(
    settings: ForecastSettings,
    explaining: Explaining | None,
    corrections: Corrections,
    stock: Stock | None,
    shown: Ints,
    returned: Ints,
    dataset: Dataset,
    folder: Path,
) -> Done[PartForecast]:
    run = corrected_run(
        settings, settings.forecaster(), dataset.stocked(stock) if stock else dataset, corrections
    )
    if overridden := run.overridden:
        cut: dict[str, Any] = {name: getattr(overridden, name)[shown] for name in ("baseline", "reasons")}
        overridden = replace(overridden, final=overridden.final.select(shown), **cut)
    contributions = explaining(run) if explaining else {}
    tables = {**run.series_tables()}
    if explaining:
        tables["contributions"] = contribution_table(run.forecast, contributions)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.parquet")
    found = PartForecast(
        files={name: folder / f"{name}.parquet" for name in tables},
        saved=run.saved,
        forecast=run.forecast.select(returned),
        prices=run.prices.select(returned),
        scenarios=run.scenarios,
        folds=merging.SentFolds.from_folds(run.folds, run.panel, shown),
        overridden=overridden,
        contributions={name: values[shown] for name, values in contributions.items()},
        status=run.item_status(),
        sizes=run.sizes(),
    )
    # Whether a scenario changes nothing can be told only from all the parts.
    return Done(found, tuple(notice for notice in run.notices if notice.code != "scenario-unchanged"))

"""What stands behind the forecasts of new items and of variants, as tables."""

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.model import Fitted, unwrap_as
from shelfcast.core.panel import Panel
from shelfcast.core.tables import beside_keys
from shelfcast.features.life_cycle import launch_periods
from shelfcast.forecasting.postprocessing import ForecastPipeline
from shelfcast.models.cold_start.look_alikes import LookAlikes
from shelfcast.models.cold_start.model import ColdStartModel
from shelfcast.models.cold_start.selection import ColdStartItems
from shelfcast.models.cold_start.size_curves import COLOUR, SIZE, VariantCurves, style_columns
from shelfcast.models.cold_start.supersession import Supersession


def look_alikes(fitted: Fitted, panel: Panel, horizon: int) -> LookAlikes | None:
    """The look-alikes of the series that are new or young within the horizon; None if there are none.

    >>> from shelfcast.forecasting.postprocessing import Mean, fit_pipeline
    >>> items = pl.DataFrame({"item": list("abc"), "category": ["coat", "hat", "coat"]})
    >>> panel = Panel.from_arrays(np.repeat([[90], [9], [np.nan]], 20, axis=1), items=items)
    >>> look_alikes(fit_pipeline(Mean(), panel, 4), panel, 4).alike.tolist()
    [0, 1]
    """
    panel = Supersession.from_panel(panel).inherited
    if not len(rows := ColdStartItems.from_panel(panel, horizon).rows):
        return None
    pipeline = unwrap_as(fitted, ForecastPipeline)
    launches = (pipeline and pipeline.launches) or ColdStartModel.fit(panel, horizon)
    found = launches.look_alikes(panel, rows)
    return found if len(found.rows) else None


def launch_tables(panel: Panel, found: LookAlikes | None) -> dict[str, pl.DataFrame]:
    """Those of ``look_alikes``, ``rebuilt_history``, ``size_curves`` and ``colour_curves`` that apply."""
    tables = {}
    if found:
        tables["look_alikes"] = _look_alike_table(panel, found)
        tables["rebuilt_history"] = _rebuilt_table(panel, found)
    for name, spellings in {"size_curves": SIZE, "colour_curves": COLOUR}.items():
        if curves := VariantCurves.from_panel(panel, spellings):
            tables[name] = _curve_table(panel, curves)
    return tables


def _look_alike_table(panel: Panel, found: LookAlikes) -> pl.DataFrame:
    described = column_names.among(panel.attributes.columns, column_names.DESCRIPTION)[:1]
    theirs = panel.items.select(list(dict.fromkeys([*panel.key_names, *described])))[found.alike]
    launch = launch_periods(panel)[found.alike]
    days = panel.periods.dates(np.nan_to_num(launch).astype(np.int64))
    columns = [
        *(column.alias(f"look_alike_{column.name}") for column in theirs),
        pl.Series("weight", found.weight),
        pl.Series("launched", np.where(np.isnan(launch), np.datetime64("NaT", "D"), days)),
        pl.Series("named", found.named),
    ]
    return beside_keys(panel.keys[found.series], columns)


def _rebuilt_table(panel: Panel, found: LookAlikes) -> pl.DataFrame:
    count, ages = found.rebuilt.shape
    rows, age = np.repeat(found.rows, ages), np.tile(np.arange(ages), count)
    columns = [
        pl.Series("age", age + 1),
        pl.Series("date", panel.periods.dates(launch_periods(panel)[rows].astype(np.int64) + age)),
        pl.Series("demand", found.rebuilt.ravel()),
    ]
    return beside_keys(panel.keys[rows], columns)


def _curve_table(panel: Panel, curves: VariantCurves) -> pl.DataFrame:
    rows = np.flatnonzero(curves.group >= 0)
    rows = rows[np.argsort(curves.group[rows], kind="stable")]
    shown = list(dict.fromkeys([*panel.key_names, *style_columns(panel), curves.column]))
    columns = [pl.Series("share", curves.share[rows]), pl.Series("units", curves.units[rows])]
    return beside_keys(panel.items.select(shown)[rows], columns)

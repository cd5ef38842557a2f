"""The season that `season_like` gives a series: that of another item, of a group, or of the user's table."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import YEAR_DAYS, Freq, Periods
from shelfcast.features.seasonality import yearly_sums

COLUMN = "season_like"
MIN_FACTOR = 0.005
SMOOTHED_DAYS = 21  # another item's sales are averaged over this span, which calms chance and keeps a peak
OFF_SEASON = 0.25  # of the profile's mean, under which a silence is the season's doing


@dataclass(frozen=True, eq=False)
class NamedSeasons:
    """The ``rows`` that name a season, and each one's ``factors`` over the history and the horizon.

    The factors average 1 over a year. They are NaN at a time of year that the named series have not seen.

    >>> items = pl.DataFrame({"item": ["new", "old"], "season_like": ["old", None]})
    >>> panel = Panel.from_arrays([[np.nan] * 3 + [5], [10, 10, 50, 10]], "quarter", items=items)
    >>> NamedSeasons.from_panel(panel, 4).factors[0, -4:].round(1).tolist()
    [0.5, 0.5, 2.5, 0.5]
    """

    rows: Ints
    factors: Floats

    @classmethod
    def from_panel(cls, panel: Panel, horizon: int) -> "NamedSeasons":
        periods = panel.periods.resized(len(panel.periods) + horizon)
        if COLUMN not in panel.items.columns or panel.freq is Freq.YEAR:
            return cls(np.zeros(0, np.int64), np.zeros((0, len(periods))))
        names = _folded(panel.items[COLUMN])
        rows = np.flatnonzero((names.fill_null("") != "").to_numpy())
        distinct, which = np.unique(names.to_numpy()[rows].astype(str), return_inverse=True)
        factors, columns = np.empty((len(distinct), len(periods))), _label_columns(panel)
        for at, name in enumerate(distinct.tolist()):
            if name in panel.seasons:
                factors[at] = _in_periods(panel.seasons[name], periods)
            else:
                factors[at] = season_of(panel, _named(columns, name, len(panel)), horizon)
        shown = ~np.isnan(factors[which]).all(axis=1)
        return cls(rows[shown], np.maximum(factors, MIN_FACTOR)[which[shown]])

    def __len__(self) -> int:
        return len(self.rows)

    def against_history(self, horizon: int) -> Floats:
        """The factors ahead, over their mean in the history: what a level that knows no season lacks."""
        past = known_mean(self.factors[:, :-horizon], otherwise=1)
        return np.asarray(np.nan_to_num(self.factors[:, -horizon:] / past.clip(OFF_SEASON)[:, None], nan=1))


def season_of(panel: Panel, rows: Bools | Ints, horizon: int) -> Floats:
    """The factors of some series' season, over the history and the horizon."""
    periods = panel.periods.resized(len(panel.periods) + horizon)
    return np.maximum(_in_periods(_profile_of(panel, rows), periods), MIN_FACTOR)


def with_seasons(panel: Panel, seasons: dict[str, Floats]) -> Panel:
    """The panel with the user's table of profiles. A series that is only out of its season is not dormant."""
    if COLUMN not in panel.items.columns:
        return panel
    panel, columns = (
        replace(panel, seasons={name.lower(): v for name, v in seasons.items()}),
        _label_columns(panel),
    )
    for name in panel.items[COLUMN].cast(pl.String).drop_nulls().unique(maintain_order=True):
        folded = name.strip().lower()
        if folded and folded not in panel.seasons and not _named(columns, folded, len(panel)).any():
            profiles = f" The profiles are: {', '.join(seasons)}." if seasons else ""
            raise InputError(
                f"The items file has the {COLUMN} '{name}', which is no item, group or profile.{profiles} "
                "Name an item, a value of a column such as the category, or a profile in "
                f"{option('seasons')}."
            )
    named, live = NamedSeasons.from_panel(panel, 0), np.zeros(len(panel), np.bool_)
    silent = ~np.logical_or.accumulate(panel.sales[named.rows, ::-1] > 0, axis=1)[:, ::-1]
    resting = known_mean(np.where(silent, named.factors, np.nan), otherwise=1) < OFF_SEASON
    live[named.rows] = resting & panel.dormant[named.rows] & (silent.sum(axis=1) < panel.freq.year)
    return replace(panel, live=live if panel.live is None else live | panel.live) if live.any() else panel


def season_notices(panel: Panel, horizon: int) -> tuple[Notice, ...]:
    """A warning if the horizon reaches a time of year that neither the sales nor a named season have shown.

    >>> season_notices(Panel.from_arrays([[5] * 50]), 4)[0].message[:74]
    'The forecast from 2024-12-16 to 2024-12-29 is for a time of year that the '
    """
    selling = np.flatnonzero((panel.sales > 0).any(axis=0))
    count, year = len(panel.periods), panel.freq.year
    unseen = min(year - count + int(selling[0]), horizon) if len(selling) else 0
    if unseen <= 0:
        return ()
    named, lacking = (
        NamedSeasons.from_panel(panel, unseen),
        panel.on_sale(unseen).any(axis=1) & ~panel.dormant,
    )
    lacking[named.rows] &= np.isnan(named.factors[:, count:]).any(axis=1)
    if not lacking.any():
        return ()
    first, last = panel.periods.starts(count), panel.periods.ends(count + unseen - 1)
    message = (
        f"The forecast from {first} to {last} is for a time of year that the sales have not shown, so it "
        f"holds no season{'' if lacking.all() else f' for {lacking.sum():,} series'}. If you expect one, "
        f"name a profile from {option('seasons')} in the items file's {COLUMN}."
    )
    return (Notice("unseen-season", message),)


def _folded(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().str.to_lowercase()


def _label_columns(panel: Panel) -> list[pl.Series]:
    return [_folded(column) for column in panel.attributes if not column.dtype.is_float()]


def _named(columns: list[pl.Series], name: str, count: int) -> Bools:
    """The series that have the name in the first column that holds it: a key before an attribute."""
    found = ((column == name).fill_null(False) for column in columns)
    return next((rows.to_numpy() for rows in found if rows.any()), np.zeros(count, np.bool_))


def _profile_of(panel: Panel, named: Bools | Ints) -> Floats:
    """The season of some series, in equal parts of a year. Only those with most of a year can tell one."""
    demand, year = panel.demand[named], panel.freq.year
    span = np.maximum.accumulate(~np.isnan(demand), axis=1).sum(axis=1)
    demand = demand[span >= min(0.9 * year, span.max(initial=0))]
    parts = round(YEAR_DAYS / panel.freq.days)
    sums = yearly_sums(demand, year, (panel.periods.year_share() * parts).astype(np.int64), parts).sum(axis=1)
    width = panel.freq.periods_in(SMOOTHED_DAYS) // 2
    shifts = range(-width, width + 1)
    sold, usual = np.sum([np.roll(sums, by, axis=1) * (width + 1 - abs(by)) for by in shifts], axis=0)
    return ratio(sold, usual)


def _in_periods(profile: Floats, periods: Periods) -> Floats:
    """A profile of equal parts of a year as each period's factor. Whole parts are averaged, and shorter
    periods lie on lines between the parts' middles."""
    profile, parts = ratio(profile, known_mean(profile[None])), len(profile)
    middles = (np.arange(parts) + 0.5) / parts
    if not periods.freq.months:
        return np.interp(periods.year_share(), middles, profile, period=1)
    months = (
        np.interp((np.arange(12 * 30) + 0.5) / (12 * 30), middles, profile, period=1)
        .reshape(12, 30)
        .mean(axis=1)
    )
    months = np.repeat(profile, 12 // parts) if 12 % parts == 0 else months
    first = periods.starts().astype("M8[M]").astype(np.int64)
    return np.asarray(months[(first[:, None] + np.arange(periods.freq.months)) % 12].mean(axis=1))

"""A country's holidays and shopping events, as drivers known ahead."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from shelfcast.core.arrays import widen
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods

if TYPE_CHECKING:
    from holidays import HolidayBase

RUN_UP_DAYS, AFTERMATH_DAYS = 14, 7
NEAR_DAYS = 4  # how long before and after an event a day is named for it
SPRING_FESTIVAL, EASTER = "Spring Festival", "Easter"
# Events that shift much shopping, in the order in which they name a period that holds several.
_MAJOR = (SPRING_FESTIVAL, EASTER, "Eid al-Fitr", "Diwali", "Double 11", "Black Friday", "618", "Christmas")
_SPELLINGS = {
    SPRING_FESTIVAL: r"(Chinese|Lunar|Korean) New Year",
    "Eid al-Fitr": "Eid al-Fitr",
    "Diwali": "Diwali|Deepavali",
}
_BEFORE_THE_FEAST = re.compile(r"\beve\b|preceding|before|29 of", re.IGNORECASE)
_LATER_DAYS = ("second", "third", "fourth", "fifth")
_FEAST_DAYS = 15  # no feast lasts longer, and none comes again sooner
_SINGLES_DAY_COUNTRIES = {"CN", "HK", "ID", "MO", "MY", "PH", "SG", "TH", "TW", "VN"}
_ORTHODOX_COUNTRIES = set("BG BY CY EG ER ET GE GR KG KZ MD ME MK RO RS RU UA".split())  # noqa: SIM905


def check_country(country: str) -> None:
    """Refuse a country without a calendar."""
    _calendar(country, range(0))


def with_holidays(panel: Panel, country: str, horizon: int) -> Panel:
    """Add ``calendar event`` (the name of what a period holds or is next to), ``calendar days off``, and the
    ``calendar run-up`` to and ``calendar aftermath`` of major events. ``country`` may name a region: "DE-BY".

    >>> panel = Panel.from_arrays([[1, 1]], Freq.MONTH, date(2025, 1, 1))
    >>> event = with_holidays(panel, "CN", horizon=0).drivers[0]
    >>> event.labels[int(event.values[0, 0])]
    'Spring Festival'
    """
    periods = panel.periods.resized(len(panel.periods) + horizon + NEAR_DAYS)
    if periods.freq is Freq.YEAR:
        check_country(country)
        return panel
    events, days_off = _calendar(
        country, range(periods.date_of(0).year - 1, periods.date_of(len(periods)).year + 2)
    )

    def counted(days: list[date], weights: list[float] | None = None) -> np.ndarray:
        at = periods.position_of(np.array(days, "M8[D]"))
        inside = (at >= 0) & (at < len(periods))
        counts = np.bincount(at[inside], np.array(weights or [1.0] * len(days))[inside], len(periods))
        return counts.astype(np.float32)[None]

    def around(side: int, reach: int) -> np.ndarray:
        pairs = [(day, away) for day, name in events if name in _MAJOR for away in range(1, reach + 1)]
        return counted(
            [day + timedelta(side * away) for day, away in pairs],
            [1 - away / (reach + 1) for _, away in pairs],
        )

    names = _period_names(events, periods, len(panel.periods))
    labels = tuple(sorted({"", *names}))
    added = (
        Driver(
            "calendar event",
            Kind.EVENT,
            True,
            np.array([[labels.index(name) for name in names]], np.float32),
            labels,
        ),
        Driver("calendar days off", Kind.EVENT, True, counted(days_off)),
        Driver("calendar run-up", Kind.EVENT, True, around(-1, RUN_UP_DAYS)),
        Driver("calendar aftermath", Kind.EVENT, True, around(1, AFTERMATH_DAYS)),
    )
    taken = {driver.name for driver in added}
    return replace(panel, drivers=(*(driver for driver in panel.drivers if driver.name not in taken), *added))


def _period_names(events: list[tuple[date, str]], periods: Periods, history: int) -> list[str]:
    """A minor holiday that the history saw, but only in periods named for another, is not named as if new."""
    names, seen = [""] * len(periods), set()
    for day, name in _by_rising_importance(events, periods.freq):
        if 0 <= (at := int(periods.position_of(day))) < len(periods):
            names[at] = name
            if at < history and name not in _MAJOR:
                seen.add(name)
    hidden = seen - set(names[:history])
    return ["" if name in hidden else name for name in names]


def _by_rising_importance(events: list[tuple[date, str]], freq: Freq) -> Iterator[tuple[date, str]]:
    """Days and their names, so that a later name should replace an earlier one in the same period."""
    major = sorted(
        (event for event in events if event[1] in _MAJOR), key=lambda event: -_MAJOR.index(event[1])
    )
    if freq in (Freq.DAY, Freq.WEEK):
        for day, name in major:
            for away in range(1, NEAR_DAYS + 1) if freq is Freq.DAY else [7]:
                yield day + timedelta(away), f"after {name}"
                yield day - timedelta(away), f"before {name}"
        yield from (event for event in events if event[1] not in _MAJOR)
    yield from major


def _calendar(country: str, years: range) -> tuple[list[tuple[date, str]], list[date]]:
    """Named events, and the weekdays that are not worked."""
    from dateutil import easter

    public, actual = _public_holidays(country, years)
    code, feasts = public.country, _feasts(actual)
    events = list(feasts.items())
    for day in sorted(public.keys() - feasts.keys()):
        name = re.sub(r" \((observed|estimated|substituted)[^)]*\)", "", public.get_list(day)[0])
        spellings = _SPELLINGS | {"Christmas": "^Christmas( Day)?$"}
        major = next((major for major, pattern in spellings.items() if re.search(pattern, name)), None)
        # The further days of a long feast, and days off in its place, are not the feast itself.
        further = (major and not _BEFORE_THE_FEAST.search(name)) or name in _MAJOR
        events.append((day, f"{major or name} holiday" if further else name))
    keeps_easter = any(re.search("Christmas|Easter|Good Friday", name) for name in actual.values())
    for year in years:
        thanksgiving = date(year, 11, 22 + (3 - date(year, 11, 22).weekday()) % 7)
        events += [
            (thanksgiving + timedelta(1), "Black Friday"),
            (thanksgiving + timedelta(4), "Cyber Monday"),
        ]
        if code in _SINGLES_DAY_COUNTRIES:
            events += [(date(year, 11, 11), "Double 11"), (date(year, 12, 12), "Double 12")]
        elif keeps_easter:
            sunday = easter.easter(
                year, easter.EASTER_ORTHODOX if code in _ORTHODOX_COUNTRIES else easter.EASTER_WESTERN
            )
            events += [(sunday, EASTER), (date(year, 2, 14), "Valentine's Day")]
        if code == "CN":
            events.append((date(year, 6, 18), "618"))
    return events, [day for day in public if day.weekday() not in public.weekend]


def _public_holidays(country: str, years: range) -> tuple["HolidayBase", "HolidayBase"]:
    """The days off, and the holidays on their own dates, with those that are kept but worked."""
    import holidays

    code, _, region = country.strip().partition("-")
    try:
        whole = holidays.country_holidays(code.upper())
        regions = {name.casefold(): name for name in (*whole.subdivisions, *whole.subdivisions_aliases)}
        calendar = partial(
            holidays.country_holidays,
            whole.country,
            subdiv=regions.get(region.casefold(), region.upper()) or None,
            years=years,
            language="en_US",
        )
        kinds = {whole.default_category, holidays.WORKDAY} & set(whole.supported_categories)
        return calendar(), calendar(observed=False, categories=tuple(kinds))
    except (NotImplementedError, AttributeError):  # the second for a stock exchange, such as NYSE
        raise InputError(
            f"There is no holiday calendar for {option('country', country)}. "
            "Give a two-letter ISO code such as US, GB, IT or CN, or one with a region such as DE-BY."
        ) from None


def _feasts(actual: "HolidayBase") -> dict[date, str]:
    """The first day of each major feast."""
    feasts: dict[date, str] = {}
    named = [
        (day, n) for day in sorted(actual) for n in actual.get_list(day) if not _BEFORE_THE_FEAST.search(n)
    ]
    for day, name in named:
        late = next((n for n, word in enumerate(_LATER_DAYS, 1) if f"{word} day" in name.lower()), 0)
        for major in (major for major, pattern in _SPELLINGS.items() if re.search(pattern, name)):
            if not any(feasts.get(day - timedelta(back)) == major for back in range(_FEAST_DAYS)):
                feasts[day - timedelta(late)] = major
    christmas = [day for day, name in named if "Christmas" in name]
    western = [day for day in christmas if (day.month, day.day) == (12, 25)]
    eastern = {day.year: day for day in christmas if day.month == 1 and day.day in (6, 7)}.values()
    both = actual.country in _ORTHODOX_COUNTRIES
    return feasts | dict.fromkeys([*western, *eastern] if both or not western else western, "Christmas")


def event_notices(panel: Panel, horizon: int) -> tuple[Notice, ...]:
    """A warning if the horizon holds promotions or events that the history never saw."""
    history, unseen = len(panel.periods), []
    settled = np.zeros((1, horizon), np.bool_)  # periods for which the planner has given the effect
    for driver in panel.drivers_of(Kind.UPLIFT):
        settled |= (driver.filled(panel.periods, horizon)[:, history:] != 1).any(axis=0)
    for driver in panel.drivers_of(Kind.EVENT, Kind.PROMOTION, Kind.DISCOUNT):
        past, ahead = driver.values[:, :history], widen(driver.values[:, history:], horizon) * ~settled
        if driver.labels:
            codes = np.setdiff1d(ahead[ahead > 0], past[past > 0]).astype(np.int64)
            unseen += [
                name for code in codes if not (name := driver.labels[code]).startswith(("before ", "after "))
            ]
        elif (ahead > 0).any() and not (past > 0).any() and not driver.name.startswith("calendar "):
            unseen.append(driver.name)
    if not unseen:
        return ()
    message = (
        f"The forecast period holds {', '.join(unseen)}, which the sales history never saw, so its own "
        "effect is not in the forecast. Give the effect you expect in an `uplift` column of the plan."
    )
    return (Notice("unseen-event", message),)

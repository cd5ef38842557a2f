"""Dates as people and spreadsheets write them. Where one is ambiguous, the whole column decides."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Dates, Floats
from shelfcast.core.option_names import option
from shelfcast.core.periods import Freq
from shelfcast.core.vocabulary import MONTHS
from shelfcast.io.options import DateOrder

_TIME = (
    r"(?:t|,? |^|上午|下午)(\d{1,2}):(\d{2})(?::(\d{2})(?:[.,]\d+)?)? ?([ap]\.?m\b\.?)?"
    r" ?(?:z\b|utc|gmt|[a-z]{1,3}[sd]?t\b)? ?(?:[+-]\d{1,2}(?::?\d{2})?)?"
)
_WEEK, _QUARTER = (
    r"(?<![a-z])(?:w|wk|week|cw|kw|sett|settimana|sem|semana|semaine|woche)",
    r"(?<![a-z])(?:q|qtr|quarter|t|trim|trimestre)",
)
_YEAR, _GAP = r"(?P<year>\d{4})", r"[ ,./_-]*"
# Tried in turn. A month's name has been replaced by its number in angle brackets.
_FORMS = tuple(
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"{_YEAR} ?[-/._年 ] ?(?P<month>\d\d?) ?[-/._月 ] ?(?P<day>\d\d?)[日号]?",
        r"(?P<a>\d\d?)(?P<mark>[-/. ]) ?(?P<b>\d\d?)(?P=mark) ?(?P<year>\d{4}|\d\d)(?:(?<=\d{4})|(?![/.]))",
        rf"{_YEAR}{_GAP}<(?P<month>\d+)>(?:{_GAP}(?P<day>\d\d?))?",
        rf"(?P<day>\d\d?)(?:er)?{_GAP}(?:of )?<(?P<month>\d+)>{_GAP}(?P<year>\d{{4}}|\d\d)",
        rf"<(?P<month>\d+)>{_GAP}(?P<day>\d\d?)[ ,./-]+(?P<year>\d{{4}}|\d\d)",
        rf"<(?P<month>\d+)>{_GAP}'?(?P<year>\d{{4}}|\d\d)",
        rf"{_YEAR}{_GAP}{_WEEK}{_GAP}(?P<week>\d\d?)",
        rf"{_WEEK}{_GAP}(?P<week>\d\d?)[ ,./_-]+(?P<year>\d{{4}}|\d\d)",
        rf"{_YEAR}年?第?(?P<week>\d\d?)周",
        rf"(?:fy ?)?{_YEAR}{_GAP}{_QUARTER}{_GAP}(?P<quarter>[1-4])",
        rf"{_QUARTER}{_GAP}(?P<quarter>[1-4])[ ,./_'-]+(?:fy ?)?(?P<year>\d{{4}}|\d\d)",
        rf"(?P<quarter>[1-4])(?:q|° trimestre){_GAP}(?P<year>\d{{4}}|\d\d)",
        rf"{_YEAR}年?第?(?P<quarter>[1-4])季度?",
        rf"{_YEAR}(?:年| ?m)(?P<month>\d\d?)(?:月份?)?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:t?\d{{6}}z?)?",
        rf"{_YEAR}[-/._ ](?P<part>\d\d?)",
        rf"(?P<part>\d\d?)[-/._ ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<part>\d\d)",
        r"(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号]|份)?",
        rf"(?P<day>\d\d?){_GAP}<(?P<month>\d+)>",
        rf"<(?P<month>\d+)>(?:{_GAP}(?P<day>\d))?",
        rf"{_WEEK}{_GAP}(?P<week>\d\d?)",
        r"^(?:q|qtr|trim|第) ?(?P<quarter>[1-4])(?:季度?)?$",
        r"(?:fy ?)?(?P<year>(?:1[89]|2[0-2])\d\d)(?:年度?)?",
    )
)
_BETWEEN_ENDS = re.compile(r" ?(?:\b(?:to|al|until)\b|\.\.|[-/~～–—至到]) ?", re.IGNORECASE)
_RANGE_END = re.compile(r"^ ?(?:[~～–|-]|to|al|至|到) ?[\d<].*")
# The "out" of "sell out" is no Portuguese October.
_WORD = re.compile(r"(?:sell|sold|stock)[ _-]out|[a-zà-ÿ]+|[一二三四五六七八九十]+月")
_EXCEL_EPOCH, _UNIX_EPOCH_SERIAL = date(1899, 12, 30), 25_569
_CENTURY_PIVOT = 69  # two-digit years from this one on are in the 1900s, as in POSIX
_MAX_LENGTH, _MAX_WORDS = 60, 3  # a longer text, or one with more words around its date, is a sentence
# Read in the right order, dates fill most of their span. Read in the wrong one, they fill little of it.
_REGULAR, _SCATTERED = 0.8, 0.3
_YEAR_FIRST_MARGIN = 5  # 24/01/05 is seldom year first, so that reading must be this much more regular


class OpenQuestion(Exception):
    """A column of dates is ambiguous, and ``option`` settles it. ``at`` is the place of an example.

    With ``tie``, the column holds no evidence for either order of day and month.
    """

    def __init__(self, message: str, at: int, option: str = "date_order", tie: bool = False) -> None:
        super().__init__(message)
        self.at, self.option, self.tie = at, option, tie


@dataclass(frozen=True)
class Stamp:
    """The parts of one date as written; 0 where there is none.

    ``a`` and ``b`` are a day and a month in either order, ``part`` is a month or a week, and ``words`` are
    what stood around the date.
    """

    year: int = 0
    quarter: int = 0
    month: int = 0
    week: int = 0
    day: int = 0
    a: int = 0
    b: int = 0
    part: int = 0
    mark: str = ""
    short_year: bool = False
    words: str = ""

    @property
    def grain(self) -> Freq:
        spans = {Freq.DAY: self.day or self.a, Freq.WEEK: self.week, Freq.MONTH: self.month or self.part}
        return next((f for f, given in spans.items() if given), Freq.QUARTER if self.quarter else Freq.YEAR)

    def first_day(self, order: Literal["dmy", "mdy", "ymd"] = "dmy") -> date | None:
        year, month, day = self.year, self.month or self.part or 3 * self.quarter - 2, self.day or 1
        if self.a:
            day, month = (self.b, self.a) if order == "mdy" else (self.a, self.b)
            if order == "ymd":
                year, day = 2000 + self.a, year % 100
        try:
            if self.week:
                # Outside ISO, a year may end in a short week 53, which is a part of the next week 1.
                monday = date.fromisocalendar(year, 1, 1) + timedelta(weeks=self.week - 1)
                return monday if self.week <= 53 else None
            return date(year, 1 if self.grain is Freq.YEAR else month, day)
        except ValueError:
            return None


@dataclass(frozen=True, eq=False)
class Calendar:
    """A column of dates: NaT where unreadable, and the first day where a text names a longer period.

    grain:  the period that the texts name, a day if they are plain dates.
    hours:  the time of day, if any text has one.
    order:  the order of day and month, if texts had to be read in one.
    words:  what stood around each date.
    """

    days: Dates
    grain: Freq = Freq.DAY
    hours: Floats | None = None
    order: DateOrder | None = None
    words: tuple[str, ...] = ()


def read_dates(
    texts: pl.Series, header: str = "", order: DateOrder | None = None, year: int | None = None
) -> Calendar:
    """Read texts as dates. A time stamp keeps the date that it shows, whatever its time zone.

    >>> texts = pl.Series(["02/01/2024 23:30 -0500", "13/01/2024", "2024年1月3日"])
    >>> read_dates(texts).days.astype(str).tolist()
    ['2024-01-02', '2024-01-13', '2024-01-03']
    """
    tidy = _tidy(texts)
    bare = _untimed(tidy)
    if (name := names.normalise(header)) in (*names.WEEK, *names.MONTH):  # these may hold bare numbers
        bare = bare.str.replace(r"^(\d\d?)$", "w${1}" if name in names.WEEK else "${1}月")
    distinct = bare.unique(maintain_order=True)
    places = bare.cast(pl.Enum(distinct)).to_physical().to_numpy()
    try:
        stamps = _with_years(_weeks_or_months([_stamp(text) for text in distinct], header), year)
        days, order = _in_best_order(stamps, order)
    except OpenQuestion as question:
        question.at = int(np.argmax(places == question.at))
        raise
    grains = Counter(stamp.grain for stamp, day in zip(stamps, days, strict=True) if stamp and day)
    grain = grains.most_common(1)[0][0] if grains else Freq.DAY
    # A bare year or a month among days is a heading or a subtotal, not the first of January.
    days = [d if s and s.grain.days <= grain.days else None for s, d in zip(stamps, days, strict=True)]
    words = np.array([stamp.words if stamp else "" for stamp in stamps], object)
    return Calendar(np.array(days, "M8[D]")[places], grain, hours_of(tidy), order, tuple(words[places]))


def stamps_of(texts: Sequence[str]) -> list[Stamp | None]:
    """The parts of each text that could be a date."""
    return [_stamp(text) for text in _untimed(_tidy(pl.Series(texts, dtype=pl.String)))] if texts else []


def _tidy(texts: pl.Series) -> pl.Series:
    plain = texts.fill_null("").str.normalize("NFKC").str.to_lowercase().str.strip_chars(" '")
    plain = plain.str.replace(r" \([a-z ]+ time\)$", "")  # JavaScript spells out the time zone
    return plain.str.replace(r"(\d{4} \d\d?)\.(\d\d)\.(\d\d)$", "$1:$2:$3")  # Italian times have dots


def _untimed(tidy: pl.Series) -> pl.Series:
    return tidy.str.replace_all(_TIME, " ").str.strip_chars().str.replace(r"^(\d{5})[.,]\d+$", "$1")


def hours_of(texts: pl.Series) -> Floats | None:
    """The time of day in each text, if any has one."""
    tidy = texts.str.to_lowercase()
    parts = tidy.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second = (parts[:, i].cast(pl.Float64).fill_null(0).to_numpy() for i in range(3))
    half = parts[:, 3].str.head(1).fill_null("").to_numpy()
    hours = np.where(half == "", hour, hour % 12 + 12 * (half == "p")) + minute / 60 + second / 3600
    hours += 24 * tidy.str.extract(r"^\d{5}(\.\d+)$").cast(pl.Float64).fill_null(0).to_numpy()
    return hours if hours.any() else None


def ends_of(text: str) -> tuple[str, str] | None:
    """The two ends of a range, each with the month and year that only the other one may give.

    >>> ends_of("Dec 29 - Jan 4, 2025"), ends_of("4-17 Aug 2025"), ends_of("2025-08-04")
    (('dec 29 2024', 'jan 4, 2025'), ('4 aug 2025', '17 aug 2025'), None)
    """
    text = text.lower()
    for mark in _BETWEEN_ENDS.finditer(text) if 12 < len(text) <= _MAX_LENGTH else ():
        first, last = text[: mark.start()], text[mark.end() :]
        if not (end := _one_stamp(last)) or not end.year:
            continue
        if re.fullmatch(r"\d\d?", first) and (rest := re.fullmatch(r"\d\d?( [a-z]+,? \d{4})", last)):
            first += rest[1]
        elif re.fullmatch(r"[a-z]+ \d\d?|\d\d? [a-z]+", first) and (start := _one_stamp(f"{first} 2000")):
            first += f" {end.year - (start.month > end.month)}"
        if (start := _one_stamp(first)) and start.year and start.grain is end.grain:
            return first, last
    return None


@lru_cache(maxsize=4096)  # a wide table's headers are looked at several times
def _stamp(text: str) -> Stamp | None:
    """A range of days stands for its first one."""
    if len(text) > _MAX_LENGTH:
        return None
    if (ends := ends_of(text)) and (first := _one_stamp(ends[0])) and first.grain is Freq.DAY:
        return replace(first, words="start")
    return _one_stamp(text)


def _one_stamp(text: str) -> Stamp | None:
    if re.fullmatch(r"\d+\.0+", text) and not re.fullmatch(r"\d{4}\.00+", text):
        text = text.partition(".")[0]
    if re.fullmatch(r"[2-6]\d{4}|1\d{9}(\d{3})?", text, re.ASCII):
        day = _EXCEL_EPOCH + timedelta(
            int(text) if len(text) == 5 else _UNIX_EPOCH_SERIAL + int(text[:10]) // 86400
        )
        return Stamp(day.year, month=day.month, day=day.day)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)
    text = re.sub(r"第([一二三四])季", lambda m: f"第{'一二三四'.index(m[1]) + 1}季", text)
    text = re.sub(r"^mar\.?,? (?=\d+\W\w+\W\d)", "", text)  # martedì, not March
    text = re.sub(r" del? ", " ", text)
    text = _WORD.sub(lambda word: f"<{MONTHS[word[0]]}>" if word[0] in MONTHS else word[0], text)
    for form in _FORMS:
        if match := form.search(text):
            around = f"{text[: match.start()]} {_RANGE_END.sub('', text[match.end() :])}"
            parts = {name: value for name, value in match.groupdict().items() if value}
            mark, short = parts.pop("mark", ""), len(parts.get("year", "")) == 2
            numbers = {name: int(value) for name, value in parts.items()}
            if short:
                numbers["year"] += 2000 if numbers["year"] < _CENTURY_PIVOT else 1900
            words = re.findall(r"[^\W_]+", around)
            if len(words) > _MAX_WORDS or re.search(r"\d", around) or 0 in numbers.values():
                return None
            return Stamp(**numbers, mark=mark, short_year=short, words=" ".join(words))
    return None


def _weeks_or_months(stamps: list[Stamp | None], header: str) -> list[Stamp | None]:
    """202405 is a week if the header says so, or if over a quarter of such numbers are past 12."""
    parts = [stamp.part for stamp in stamps if stamp and stamp.part]
    named = re.search("week|wk|settiman|周|semana|semaine|woche|kw", names.normalise(header))
    if named or 4 * sum(part > 12 for part in parts) > len(parts):
        return [replace(s, week=s.part, part=0) if s and s.part else s for s in stamps]
    return stamps


def _with_years(stamps: list[Stamp | None], year: int | None) -> list[Stamp | None]:
    """Give dates without a year the years that keep them in order, from ``year`` on."""
    short = {s for s in stamps if s and s.short_year and s.grain is Freq.MONTH}
    if _are_days(short):
        stamps = [replace(s, year=0, day=s.year % 100) if s and s in short else s for s in stamps]
    open_ended = [(at, stamp) for at, stamp in enumerate(stamps) if stamp and not stamp.year]
    if 2 * len(open_ended) <= sum(stamp is not None for stamp in stamps):
        return stamps
    if year is None:
        raise OpenQuestion(
            f"has no year. Give the year of the first date with {option('year')}.", open_ended[0][0], "year"
        )
    dated, latest = list(stamps), 0.0
    for at, stamp in open_ended:
        month = stamp.month or 3 * stamp.quarter or stamp.week * 12 / 53
        year, latest = year + (month < latest - 6), month
        dated[at] = replace(stamp, year=year)
    return dated


def _are_days(months: set[Stamp]) -> bool:
    """Whether Jan 08, Jan 15 and so on are days: as months of years they would be scattered over decades."""
    years = [stamp.year % 100 for stamp in months]
    if len(months) < 4 or max(years) > 31 or max(years) - min(years) <= 12:
        return False
    every_month = len({stamp.month for stamp in months}) == 12
    scattered = _regularity([stamp.first_day() for stamp in months]) < _SCATTERED
    return not every_month or max(years) - min(years) == 30 or scattered


def _in_best_order(
    stamps: list[Stamp | None], given: DateOrder | None
) -> tuple[list[date | None], DateOrder | None]:
    dmy, mdy = _days(stamps, "dmy"), _days(stamps, "mdy")
    open_order = [(at, stamp) for at, stamp in enumerate(stamps) if stamp and stamp.a]
    if not open_order:
        return dmy, None
    if given is None and all(stamp.short_year for _, stamp in open_order):
        ymd = _days(stamps, "ymd")
        rival = max(_regularity(dmy), _regularity(mdy))
        if ymd.count(None) <= dmy.count(None) and _regularity(ymd) > _YEAR_FIRST_MARGIN * rival:
            return ymd, None
    only_dmy = [at for at, _ in open_order if dmy[at] and not mdy[at]]
    only_mdy = [at for at, _ in open_order if mdy[at] and not dmy[at]]
    differing = [at for at, _ in open_order if dmy[at] and mdy[at] and dmy[at] != mdy[at]]
    if only_dmy and only_mdy and given is None:
        raise OpenQuestion(
            "has day and month in the other order than most of the column. Write all dates one way, or give "
            f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')} to leave out the rows that "
            "differ.",
            min(only_dmy, only_mdy, key=len)[0],
        )
    if bool(only_dmy) != bool(only_mdy):
        days = dmy if only_dmy else mdy
        return (days if differing else _unswapped(stamps, days)), "dmy" if only_dmy else "mdy"
    if given is None and differing:
        given = _likelier_order(dmy, mdy, dotted=all(stamp.mark == "." for _, stamp in open_order))
        if given is None:
            at = differing[0]
            raise OpenQuestion(
                f"can be {dmy[at]:%d %B %Y} or {mdy[at]:%d %B %Y}, and no other date settles it. "
                f"Give {option('date_order', 'dmy')} (day first) or {option('date_order', 'mdy')} (month "
                "first).",
                at,
                tie=True,
            )
    return (mdy if given == "mdy" else dmy), given


def _days(stamps: list[Stamp | None], order: Literal["dmy", "mdy", "ymd"]) -> list[date | None]:
    return [stamp.first_day(order) if stamp else None for stamp in stamps]


def _likelier_order(dmy: list[date | None], mdy: list[date | None], dotted: bool) -> DateOrder | None:
    """Dots are only written day first. Otherwise just one order may give evenly spaced dates."""
    day_first, month_first = _regularity(dmy), _regularity(mdy)
    enough = len(set(dmy)) > 3
    if enough and month_first > _REGULAR and day_first < _SCATTERED:
        return "mdy"
    return "dmy" if dotted or (enough and day_first > _REGULAR and month_first < _SCATTERED) else None


def _unswapped(stamps: list[Stamp | None], days: list[date | None]) -> list[date | None]:
    """Undo Excel's swap of day and month. In another locale it converts only dates with a day up to 12."""
    converted = {day for stamp, day in zip(stamps, days, strict=True) if stamp and day and not stamp.a}
    if len(converted) < 3 or any(day.day > 12 for day in converted):
        return days
    swapped = [date(day.year, day.day, day.month) if day and day in converted else day for day in days]
    steps = [np.diff(np.unique([day.toordinal() for day in each if day])) for each in (swapped, days)]
    # The sum of logarithms counts every jump, so that one mistyped year does not decide alone.
    return swapped if np.log(steps[0]).sum() < np.log(steps[1]).sum() else days


def _regularity(days: Sequence[date | None]) -> float:
    """The share of the days, weeks or months from first to last that are present."""
    distinct = sorted({day for day in days if day})
    if len(distinct) < 2:
        return 0.0
    months = np.diff([12 * day.year + day.month for day in distinct])
    monthly = len({day.day for day in distinct}) == 1 or all(day.day >= 28 for day in distinct)
    steps = months if monthly and months.all() else np.diff([day.toordinal() for day in distinct])
    return float(len(steps) * np.gcd.reduce(steps) / steps.sum())

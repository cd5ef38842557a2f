"""Which columns hold the date, the units sold and the key. Where two could, the user is asked."""

from typing import NoReturn

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError
from shelfcast.inputs import names
from shelfcast.inputs.cells import Cells, number_rows, one_row_each
from shelfcast.inputs.dates import stamps_of
from shelfcast.inputs.record import listed
from shelfcast.inputs.table import Table

_NOT_THE_DATE = (*names.LISTING["launch_date"][:4], "end_date", *names.CANCELLED)


def named(table: Table, name: str, option: str) -> str:
    if (column := table.find(name)) is None:
        raise InputError(
            f"{option} names '{name}', but {table.name} has no such column. "
            f"Choose from {listed(table.headers.values(), 30, 'or')}."
        )
    return column


def with_whole_dates(table: Table) -> Table:
    """Join a column of years and one of months, weeks or quarters into a column of dates."""
    year = table.find(*names.YEAR)
    if year is None or any(table.holds_dates(column) for column in table.find_all(*names.DATE)):
        return table
    month, day = table.find(*names.MONTH), table.find(*names.DAY)
    if month and day and table.holds_numbers(day):
        parts, form = [month, day], "{}-{}-{}"
    else:
        forms = {table.find(*names.WEEK): "{}-W{}", month: "{}-{}", table.find(*names.QUARTER): "{}-Q{}"}
        parts, form = next((([c], form) for c, form in forms.items() if c and c != year), ([], ""))
    given = table.options.date and table.find(table.options.date)
    if not parts or (given and given not in (year, *parts)):
        return table
    if any(stamp and stamp.year for stamp in stamps_of([table.cell(0, parts[0])])):
        return table
    bare = [pl.col(column).str.replace(r"^\D*(\d+)(\.0+)?\D*$", "$1") for column in (year, *parts)]
    dates = pl.DataFrame([table.text(column) for column in (year, *parts)]).select(pl.format(form, *bare))
    joined = listed(map(table.header, (year, *parts)))
    table.record.note("date-parts", table.name, f"Dates are made of {joined}.")
    return table.drop(year, *parts[1:]).with_column(parts[0], Cells.of(dates.to_series()))


def date_column(table: Table) -> str | None:
    """The column with a date's name, or else the only one that holds dates."""
    by_name = [column for column in table.find_all(*names.DATE) if _could_be_dates(table, column)]
    vague = table.find_all(*names.YEAR, *names.MONTH, *names.QUARTER)
    if by_name and by_name[0] not in vague:
        return by_name[0]
    others = [c for c in table.columns if c not in table.find_all(*_NOT_THE_DATE) and c not in by_name]
    holding = [c for c in others if not names.is_known(table.header(c)) and table.holds_dates(c)]
    if len(holding) > 1 and not by_name:
        _ask(table, holding, "the date", "--date")
    return next(iter((holding if len(holding) == 1 else []) + by_name + table.find_all(*names.DATE)), None)


def choose_date(table: Table) -> str:
    if table.options.date:
        return table.find(table.options.date) or _date_made_of_parts(table)
    if (column := date_column(table)) is None:
        raise InputError(
            f"{table.name} has no column of dates among {listed(table.headers.values(), 30)}. "
            "Name it with --date, or add one with dates such as 2024-01-31."
        )
    return column


def _date_made_of_parts(table: Table) -> str:
    name = str(table.options.date)
    joined = names.normalise(name) in names.YEAR and date_column(table)
    return joined or named(table, name, "--date")


def _could_be_dates(table: Table, column: str) -> bool:
    cells = table.cells[column]
    if cells.values.dtype.is_temporal():
        return table.holds_dates(column)
    stamps = stamps_of(Cells(cells.values.drop_nulls().head(20)).text().to_list())
    return 2 * sum(bool(stamp and stamp.year) for stamp in stamps) > len(stamps)


def choose_target(table: Table, date: str) -> str:
    """A column of units by its name; failing that, the only column of numbers that is nothing else."""
    if table.options.target:
        return named(table, table.options.target, "--target")
    rest = table.drop(date, *filter(None, map(table.find, table.options.id)))
    units, sales = rest.find_all(*names.UNITS), rest.find_all(*names.SALES)
    units = [c for c in units if rest.holds_numbers(c)] or ([] if sales else units)
    if units:  # beside units, sales with cents or a currency are money
        sales = [c for c in sales if rest.holds_numbers(c) and not _is_money(rest, c)]
    taken = rest.find_all(*names.ITEM, *names.OTHER_CODE, *names.LOCATION, *names.ORDER, *names.CALENDAR)
    if not (candidates := units + sales):
        numbers = [c for c in rest.columns if c not in taken and _is_a_measure(rest, c)]
        plain = [c for c in numbers if not names.MONEY.search(c) and not names.NOT_SOLD.search(c)]
        candidates = [c for c in plain if names.UNITS_WORD.search(c)] or plain or numbers
    if not candidates:
        raise InputError(
            f"{table.name} has no column of units sold among {listed(table.headers.values(), 30)}. "
            "Name it with --target, or add one called sales."
        )
    if len(candidates) > 1:
        each = ', or give --target "*" if each column is an item' if not units + sales and not taken else ""
        _ask(table, candidates, "the units sold", "--target", each)
    if not units + sales:
        message = (
            f"Forecasting '{table.header(candidates[0])}'. If that is not the units sold, give --target."
        )
        table.record.note("target", table.name, message, warn=not names.UNITS_WORD.search(candidates[0]))
    return candidates[0]


def _is_money(table: Table, column: str) -> bool:
    numbers = table.numbers(column, lenient=True)
    priced = names.MONEY.search(column) or table.cells[column].matches(r"\p{Sc}").any()
    return bool(priced or (numbers > np.floor(numbers)).mean() > 0.2)


def _is_a_measure(table: Table, column: str) -> bool:
    header = table.header(column)
    if names.kind_of(header) is not Kind.OTHER or names.is_personal(header) or names.is_row_number(header):
        return False
    flags = table.find_all(*names.IN_STOCK, *names.OUT_OF_STOCK, *names.DESCRIPTIVE)
    coded = names.CODED.search(column) and not names.UNITS_WORD.search(column)
    return not (coded or column in flags or table.cells[column].blank().all()) and table.holds_numbers(column)


def choose_keys(table: Table, days: Ints, lines: bool) -> list[str]:
    """The item and the shop by their names, then whatever else tells apart the rows of one date.

    ``table`` holds neither the date nor the target. With order ``lines``, rows of one date need not differ.
    """
    if table.options.id:
        return list(dict.fromkeys(named(table, name, "--id") for name in table.options.id))
    keys = [*_item_key(table, days, lines), *_location_key(table)]
    if lines and keys and (table.find(*names.SKU) in keys or not table.find(*names.VARIANT[:3])):
        return keys
    if lines:
        return keys + [c for c in table.find_all(*names.VARIANT[:3]) if keys] or _unnamed_line_key(table)
    keys = _completed(table, keys, days)
    constant = (c for c in table.find_all(*names.CATEGORY) if len(table.cells[c].as_text().values) == 1)
    return sorted(keys, key=table.columns.index) or list(constant)[:1]


def _item_key(table: Table, days: Ints, lines: bool) -> list[str]:
    """One column for the item: its SKU, its code, another code, or its name."""
    unused = table.find_all("id") if distinct(table, table.find_all("id")) == len(table) or lines else []
    unused += table.find_all("name") if table.find("lineitem_name") else []
    for tier in (names.ITEM, names.OTHER_CODE, names.DESCRIPTION):
        found = [c for c in table.find_all(*tier) if c not in unused and table.cells[c].blank().mean() < 0.5]
        if not found:
            continue
        sizes = {column: distinct(table, [column]) for column in found}
        finest = [column for column in found if sizes[column] == max(sizes.values())]
        nested = len(found) == 1 or distinct(table, found) <= sizes[finest[0]] * 1.02
        codes = [
            c for c in finest if c not in table.find_all("item", "product", "articolo", "prodotto", "商品")
        ]
        best = (codes or finest)[0]
        is_sku = found[0] in table.find_all(*names.SKU[:7])
        if tier is not names.ITEM or (is_sku and (found[0] in finest or sizes[found[0]] > 0.8 * sizes[best])):
            return found[:1]
        if nested and (not lines or len(finest) == len(found) or len(codes) == 1 < len(finest)):
            return [best]
        if not lines and distinct(table, found, days) == len(table) > distinct(table, [best], days):
            return found
        _ask(table, found, "the item", "--id")
    return []


def _location_key(table: Table) -> list[str]:
    """The shop or warehouse, if nearly every row has one. Of several, the one that tells most apart."""
    found = [
        column for column in table.find_all(*names.LOCATION) if table.cells[column].blank().mean() < 0.05
    ]
    shops = [column for column in found if column not in table.find_all(*names.WAREHOUSE)] or found
    return [max(shops, key=lambda column: distinct(table, [column]))] if len(shops) > 1 else shops


def _unnamed_line_key(table: Table) -> list[str]:
    candidates = _labels(table)
    if len(candidates) > 1:
        _ask(table, candidates, "the item", "--id")
    return candidates


def _completed(table: Table, keys: list[str], days: Ints) -> list[str]:
    """Add the columns without which a date would have several rows for a key."""
    before = distinct(table, keys, days)
    if before > 0.9 * len(table):
        return keys
    candidates = [column for column in _labels(table) if column not in keys]
    if not candidates or distinct(table, keys + candidates, days) < 0.9 * len(table):
        whole = [c for c in table.columns if c not in keys + candidates and _could_be_a_code(table, c)]
        if not keys and whole and distinct(table, candidates + whole, days) == len(table):
            candidates += whole
        elif keys:  # order lines, or a file pasted in twice
            rows = distinct(table, list(table.columns), days)
            candidates = table.find_all(*names.VARIANT[: 3 if rows > 0.6 * len(table) else None])
    if not candidates:
        return keys
    most = distinct(table, keys + candidates, days)
    enough = [column for column in candidates if distinct(table, [*keys, column], days) == most]
    if most == before or not enough:
        for column in reversed(list(candidates)):
            others = [other for other in candidates if other != column]
            candidates = others if distinct(table, keys + others, days) == most else candidates
        return keys + candidates
    series = {column: distinct(table, [*keys, column]) for column in enough}
    fewest = [column for column in enough if series[column] == min(series.values())]
    if distinct(table, keys + fewest) > series[fewest[0]]:
        _ask(table, fewest, "the key", "--id")
    return [*keys, fewest[0]]


def _labels(table: Table) -> list[str]:
    """Columns that could name a series: text or codes that are no driver, status, order or person."""
    no = table.find_all(*names.ORDER, *names.CALENDAR, *names.REMARKS, *names.CANCELLED, "status", "currency")
    return [
        column
        for column, header in table.headers.items()
        if not (column in no or names.is_personal(header) or names.is_row_number(header))
        and names.kind_of(header) is Kind.OTHER
        and (names.CODED.search(column) or names.is_label(header) or not table.holds_numbers(column))
        and not table.holds_dates(column)
        and not table.cells[column].matches(names.EMAIL).any()
        and 1 < distinct(table, [column]) < max(len(table), 3)
    ]


def _could_be_a_code(table: Table, column: str) -> bool:
    if not _is_a_measure(table, column) or names.MONEY.search(column):
        return False
    values = table.cells[column].as_text().values
    return 2 * len(values) <= len(table) and bool(values.str.contains(r"^\d+$").all())


def distinct(table: Table, columns: list[str], days: Ints | None = None) -> int:
    codes = [table.cells[column].ranked()[1] for column in columns]
    return number_rows(codes if days is None else [*codes, days], len(table))[1]


def merge_spellings(table: Table, column: str, others: list[Ints], lines: bool) -> Table:
    """Keys that differ only in letter case or accents' encoding are one, unless they have rows side by side."""
    cells = table.cells[column].as_text()
    folded = cells.values.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    if folded.n_unique() == cells.values.n_unique():
        return table
    (texts, exact), (_, loose) = cells.ranked(), Cells(folded, cells.codes).ranked()
    cell, count = number_rows([loose, *others], len(table))
    apart = np.unique(loose[exact != exact[one_row_each(cell, count)][cell]])
    family, uses = loose[one_row_each(exact, len(texts))], np.bincount(exact)
    commonest = np.zeros(family.max() + 1, np.int64)
    commonest[family[np.argsort(uses, kind="stable")]] = np.argsort(uses, kind="stable")
    strays = commonest[family] != np.arange(len(texts))
    # Order lines seldom meet, so among them a spelling in regular use is taken as meant.
    in_use = lines and (uses[strays] > np.maximum(2, 0.1 * uses[commonest[family]][strays])).any()
    if len(apart) or in_use or not strays.any():
        example = texts.filter(family == family[strays.argmax()])
        message = f"Keys such as {listed(example)} differ only in letter case, and are kept apart."
        table.record.note("spellings", table.name, message, int(strays.sum()), warn=True)
        return table
    stray = int(strays.argmax())
    message = f"Read '{texts[stray]}' in '{table.header(column)}' as '{texts[int(commonest[family[stray]])]}'"
    more = f", and {strays.sum() - 1:,} other spellings likewise." if strays.sum() > 1 else "."
    table.record.note("spellings", table.name, message + more, int(strays.sum()))
    meant = texts.gather(np.where(strays, commonest[family], np.arange(len(texts))))
    return table.with_column(column, Cells(meant.replace("", None), exact))


def _ask(table: Table, columns: list[str], role: str, option: str, more: str = "") -> NoReturn:
    headers = [table.header(column) for column in columns]
    raise InputError(
        f"{table.name}: {listed(headers, 8, 'or')} could be {role}. Say which with {option}, as in {option} "
        f'"{headers[0]}"{more}.'
    )

"""Which columns of the sales name a series."""

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Ints
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import Choice
from shelfcast.core.text import listed
from shelfcast.io.sales.column_roles import ask, distinct, is_a_measure
from shelfcast.io.sales.order_lines import names_a_fee, numbers_lines, time_column
from shelfcast.io.sales.units_of_measure import unit_column
from shelfcast.io.tables.cells import count_rows, folded, one_row_each
from shelfcast.io.tables.table import Table, named

_NEARLY_ALL = 0.9  # a table of totals may have a few rows twice
_MIN_CODED = 0.8  # if fewer of the lines have the item's code, the user is asked before they are left out
_MIN_LOST_LINES = 5  # but not for the sake of so few lines
_SLIPS = 0.02  # the share of codes or rows that may break a rule through typing slips
_MAX_CODES_A_NAME = 1.2  # a few products share a name, but a column with more codes is something else
_MIN_SKU_SHARE = 0.8  # an SKU is the key if it has this share of the values of the finest other code
_MAX_BLANK_SHOPS = 0.05  # web orders may have no shop
# The mean number of days on which a value must occur to be a code for items, or any key at all.
_MIN_CODE_DAYS, _MIN_KEY_DAYS = 1.5, 1.1
_MIN_SERIES_ROWS = 3  # a column that would leave shorter series than this is no key
_MIN_SPELLING_SHARE = 0.1  # a spelling on more of a key's lines than this is no slip, but another item


def choose_keys(table: Table, days: Ints, lines: bool) -> list[str]:
    """The key: the item and the shop by their names, and any column needed to tell a date's rows apart.

    ``table`` holds neither the date nor the target. With order ``lines``, rows of one date need not differ.
    """
    if table.options.id:
        return list(dict.fromkeys(named(table, name, "id") for name in table.options.id))
    declared = _declared_item(table)
    item = declared or _item_key(table, days, lines)
    if lines and item:
        _check_filled(table, item[0])
    keys = [*item, *_location_key(table)]
    if not lines:
        keys = _completed(table, keys, days)
    if not item and (lines or distinct(table, keys, days) < _NEARLY_ALL * len(table)):
        keys += _unnamed_item(table, keys, days)
    elif lines and not declared and item[0] not in table.find_all(*names.SKU):
        keys += table.find_all(*names.SIZE_AND_COLOUR)
    return sorted(keys, key=table.columns.index) or _constant_label(table)


def _items_in_profile(table: Table) -> list[list[str]]:
    """The ways in which the table's system names an item, the preferred one first."""
    ways = (
        [table.find(header) or "" for header in way.split(" + ")]
        for way in table.profile.columns.get("item", ())
    )
    return [way for way in ways if all(way)]


def _declared_item(table: Table) -> list[str]:
    return next((way for way in _items_in_profile(table) if table.blank(way[0]).mean() < 0.5), [])


def _check_filled(table: Table, item: str) -> None:
    """Lines without a code are left out. If many of them are goods with a name, that is a question."""
    blank = table.blank(item)
    if blank.mean() <= 1 - _MIN_CODED:
        return
    ways = _items_in_profile(table) + [[c] for c in table.find_all(*names.OTHER_CODE, *names.DESCRIPTION)]
    for way in (way for way in ways if way[0] not in table.find_all(*names.ORDER, "id")):
        cells = table.cells[way[0]]
        lost = blank & ~cells.blank() & ~names_a_fee(cells)
        if lost.sum() > max(_MIN_LOST_LINES, (1 - _MIN_CODED) * len(table)):
            doubt = f"{lost.mean():.0%} of the lines have no '{table.header(item)}', and would be left out."
            ask(table, [way[0], item], "the item", "id", doubt, beside=_location_key(table))


def _item_key(table: Table, days: Ints, lines: bool) -> list[str]:
    """The item's SKU or code, else another code such as its barcode, else its name."""
    numbering = [c for c in table.find_all("id") if lines or distinct(table, [c]) == len(table)]
    numbering += table.find_all("name") if lines else []
    if table.find(*names.SKU) and distinct(table, [], days) > 1:  # an id that never repeats is the row's
        numbering += [c for c in table.find_all("item_id") if distinct(table, [c]) == len(table)]
    for tier in (names.ITEM, names.OTHER_CODE, names.DESCRIPTION):
        found = [c for c in table.find_all(*tier) if c not in numbering and not numbers_lines(table, c)]
        found = [column for column in found if table.blank(column).mean() < 0.5]
        if len(found) == 1 and found == table.find_all(*names.BARE_ITEM):
            return [_code_of(table, found[0])]
        if len(found) > 1 and tier is names.ITEM:
            return _best_code(table, found, days, lines)
        if found:
            return [_finer_code(table, found[0], days)] if tier is names.DESCRIPTION else found[:1]
    return []


def _code_of(table: Table, item: str) -> str:
    """A column called "code" is the item's key if it matches one called "product", which is its name."""
    for code in table.find_all(*names.BARE_CODE):
        if (
            distinct(table, [code, item])
            == distinct(table, [code])
            <= _MAX_CODES_A_NAME * distinct(table, [item])
        ):
            return code
    return item


def _finer_code(table: Table, description: str, days: Ints) -> str:
    """A column such as "SKU reference no." is the item's code, if each code has one name and recurs."""
    worded = [c for c in table.columns if names.ITEM_WORD.search(c) and names.NUMBERING.search(c)]
    for code in sorted(
        [*worded, *table.find_all(*names.REFERENCE)], key=lambda column: -distinct(table, [column])
    ):
        codes = distinct(table, [code])
        named = distinct(table, [code, description]) <= (1 + _SLIPS) * codes
        if named and distinct(table, [code], days) > _MIN_CODE_DAYS * codes and not table.blank(code).any():
            return code
    return description


def _best_code(table: Table, found: list[str], days: Ints, lines: bool) -> list[str]:
    """Choose among several item codes: the SKU, one of two that match, or all that the totals need."""
    sizes = {column: distinct(table, [column]) for column in found}
    finest = max(sizes.values())
    if found[0] in table.find_all(*names.SKU) and sizes[found[0]] > _MIN_SKU_SHARE * finest:
        return found[:1]
    if distinct(table, found) <= (1 + _SLIPS) * finest:
        # A bare "product" beside a "product_id" is its name.
        codes = [c for c in found if c not in table.find_all(*names.BARE_ITEM)] or found
        best = [column for column in (*codes, *found) if sizes[column] >= (1 - _SLIPS) * finest]
        if not lines or all(column in best for column in codes):
            return best[:1]
    elif not lines:
        together = distinct(table, found, days)
        if all(distinct(table, [column], days) < together for column in found):
            return found
    return ask(table, found, "the item", "id", beside=_location_key(table))


def _location_key(table: Table) -> list[str]:
    """The shop, or else the warehouse, if nearly every row has one."""
    found = [c for c in table.find_all(*names.LOCATION) if table.blank(c).mean() < _MAX_BLANK_SHOPS]
    shops = [column for column in found if column not in table.find_all(*names.WAREHOUSE)] or found
    return [max(shops, key=lambda column: distinct(table, [column]))] if len(shops) > 1 else shops


def _unnamed_item(table: Table, keys: list[str], days: Ints) -> list[str]:
    """In order lines with no known name for the item: a column with a word for items, or a question."""
    rest = table.drop(
        *keys, *table.find_all(*names.STATUS, *names.ORDER, *names.BARE_NUMBER, *names.CALENDAR)
    )
    candidates = list(
        dict.fromkeys([*_labels(rest), *(c for c in rest.columns if _could_be_a_code(rest, c))])
    )
    candidates = [c for c in _recurring(table, candidates, days) if not names.STAFF.search(c)]
    worded = [c for c in candidates if names.ITEM_WORD.search(c) or c in table.find_all(*names.CATEGORY)]
    worded = [column for column in worded if column in _labels(rest)]
    if len(worded) == 1 or not candidates:
        return worded
    likely = worded or sorted(candidates, key=lambda c: (table.holds_numbers(c), -distinct(table, [c])))
    none = Choice("None of them is", {"ignore": [*table.options.ignore, *map(table.header, candidates)]})
    return ask(table, likely, "the item", "id", "No column has a known name for the item.", [none], keys)


def _recurring(table: Table, columns: list[str], days: Ints) -> list[str]:
    """An item or a shop comes back on other days, and an order's or a ticket's number does not."""
    few_days = distinct(table, [], days) <= 2
    sizes = {column: distinct(table, [column]) for column in columns}
    varied = [column for column, size in sizes.items() if size > 1]
    return [c for c in varied if few_days or distinct(table, [c], days) > _MIN_KEY_DAYS * sizes[c]]


def _completed(table: Table, keys: list[str], days: Ints) -> list[str]:
    """Add the fewest columns that leave a date one row for each key."""
    before = distinct(table, keys, days)
    if before == len(table):
        return keys
    candidates = [column for column in _labels(table) if column not in keys]
    if distinct(table, keys + candidates, days) < _NEARLY_ALL * len(table):
        candidates += [c for c in table.columns if c not in keys + candidates and _could_be_a_code(table, c)]
    candidates = _recurring(table, candidates, days)
    if keys:  # a cashier's name or a note would also tell rows apart, but leave series of a row or two
        unnamed = [c for c in candidates if not names.is_label(table.header(c))]
        fleeting = [c for c in unnamed if _MIN_SERIES_ROWS * distinct(table, [*keys, c]) > len(table)]
        candidates = [column for column in candidates if column not in fleeting]
    most = distinct(table, keys + candidates, days)
    totals = most > (1 - _SLIPS) * len(table) or 2 * most == len(table)  # perhaps pasted in twice
    if not totals or before > _NEARLY_ALL * most:
        # These may be order lines, so only what is known to divide an item joins the key.
        candidates = table.find_all(*(names.VARIANT if totals else names.SIZE_AND_COLOUR)) if keys else []
        most = distinct(table, keys + candidates, days)
    if most == before:
        return keys
    enough = {c: distinct(table, [*keys, c]) for c in candidates if distinct(table, [*keys, c], days) == most}
    if enough:
        fewest = [column for column, series in enough.items() if series == min(enough.values())]
        if distinct(table, keys + fewest) > min(enough.values()):
            ask(table, fewest, "the key", "id", beside=keys)
        return [*keys, fewest[0]]
    for column in reversed(candidates):
        others = [other for other in candidates if other != column]
        candidates = others if distinct(table, keys + others, days) == most else candidates
    return keys + candidates


def _constant_label(table: Table) -> list[str]:
    """A lone series goes by the name that all its rows have, if there is one."""
    constant = [c for c, cells in table.cells.items() if len(cells.values) == 1 and not cells.blank().any()]
    plain = [c for c in constant if names.kind_of(c) is Kind.OTHER and not names.is_personal(c)]
    return [column for column in plain if not table.holds_numbers(column)][:1]


def _labels(table: Table) -> list[str]:
    """Columns that could name a series: text or codes that are no driver, status, order or person."""
    no = table.find_all(*names.ORDER, *names.CALENDAR, *names.REMARKS, *names.CANCELLED, "status", "currency")
    no += filter(None, [time_column(table), unit_column(table), *table.declared("customer")])
    return [
        column
        for column, header in table.headers.items()
        if not (column in no or names.is_personal(header) or names.is_row_number(header))
        and names.kind_of(header) is Kind.OTHER
        and not (names.DOCUMENT_WORD.search(column) and names.NUMBERING.search(column))
        and (
            names.CODED.search(column)
            or names.is_label(header)
            or not table.holds_numbers(column)
            or _is_letters(table, column)
        )
        and not table.holds_dates(column)
        and not table.matches(column, names.EMAIL).any()
        and 1 < distinct(table, [column]) < max(len(table), 3)
    ]


def _is_letters(table: Table, column: str) -> bool:
    """Whether a column holds single letters, as for shops X and Y, that are not flags for yes and no."""
    return bool(table.matches(column, "^[a-z]$").all()) and not table.matches(column, "^[nf]$").any()


def _could_be_a_code(table: Table, column: str) -> bool:
    if not is_a_measure(table, column) or names.MONEY.search(column) or names.UNITS_WORD.search(column):
        return False
    values = table.cells[column].as_text().values
    return 2 * len(values) <= len(table) and bool(values.str.contains(r"^\d+$").all())


def merge_spellings(table: Table, column: str, keys: list[str], days: Ints, lines: bool) -> Table:
    """Keys that differ only in letter case or spacing are one key, unless the file shows that they are not.

    In totals, it shows that by having both on one date. In order lines, it does so by using both often.
    """
    others = [days, *(table.codes(key) for key in keys if key != column)]
    if table.cells[column].written is not None:
        table = _with_spaces(table, column, others)
    cells = table.cells[column].as_text()
    if folded(cells.values).n_unique() == cells.values.n_unique():
        return table
    merged = cells.commonest_spellings()
    (texts, exact), loose = cells.ranked(), merged.ranked()[1]
    strays = (merged.values.fill_null("") != texts).to_numpy()
    if lines:
        uses, all_uses = np.bincount(exact), np.bincount(loose)[loose[one_row_each(exact, len(texts))]]
        apart = bool((uses > np.maximum(2, _MIN_SPELLING_SHARE * all_uses))[strays].any())
    else:
        apart = count_rows([loose, *others], len(table)) < count_rows([exact, *others], len(table))
    alike = f"Keys such as {listed([merged.values[int(strays.argmax())], texts[int(strays.argmax())]])}"
    if apart:
        table.warn("spellings", f"{alike} differ only in case or spacing, and are kept apart.", strays.sum())
        return table
    table.note("spellings", f"{alike} are read as one, in the commoner spelling.", strays.sum())
    return table.with_column(column, merged)


def _with_spaces(table: Table, column: str, others: list[Ints]) -> Table:
    """A key keeps the spaces that it usually has. They make two keys only if they alone tell rows apart."""
    written = table.cells[column].as_written()
    merged = written.commonest_spellings(lambda texts: texts.str.strip_chars())
    exact, loose = (count_rows([cells.ranked()[1], *others], len(table)) for cells in (written, merged))
    apart = loose < _NEARLY_ALL * exact and exact == len(table)
    return table.with_column(column, written if apart else merged)

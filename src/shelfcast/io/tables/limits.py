"""How much is read. Past a limit the answer is quick, and comes before memory is spent."""

from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.core.periods import Periods

MAX_BYTES = 2 * 2**30  # of one file, unpacked
MAX_TABLE_CELLS = 1_000_000_000  # of one Parquet file or SQL table that is read whole
MAX_COLUMNS = 21_000  # a column for each period, and some more
MAX_SHEET_CELLS = 60_000_000
MAX_SERIES = 1_000_000
MAX_PERIODS = 20_000
MAX_CELLS = 150_000_000  # series times periods
MAX_PLAN_DAYS = 1_500  # after the last sale; later rows of a plan are not read


def check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_BYTES / 2**30:g} GB for one file, unpacked. "
            "Split it into a folder of files, or save it as Parquet."
        )


def check_columns(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Leave some out, or export "
            "a row for each item and date."
        )


def check_cells(name: str, rows: int, columns: int) -> None:
    check_columns(name, columns)
    if rows * columns > MAX_TABLE_CELLS:
        raise InputError(f"{name} is over the limit of {MAX_TABLE_CELLS:,} cells. Split it.")


def check_size(name: str, series: int, periods: Periods) -> None:
    if series > MAX_SERIES:
        raise InputError(
            f"{name} holds {series:,} series, over the limit of {MAX_SERIES:,}. "
            f"Check that {option('id')} names products or shops, not orders, or split the file."
        )
    if len(periods) > MAX_PERIODS or series * len(periods) > MAX_CELLS:
        raise InputError(
            f"{name} holds {series:,} series over {len(periods):,} {periods.freq}s, from {periods.first} to "
            f"{periods.date_of(len(periods) - 1)}. The limits are {MAX_PERIODS:,} periods and {MAX_CELLS:,} "
            "series times periods. Leave out the oldest rows, or split the file."
        )

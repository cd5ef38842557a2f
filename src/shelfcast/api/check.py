"""How the files were understood, before anything is fitted."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from shelfcast.api import pipeline
from shelfcast.api.memory import memory
from shelfcast.api.settings import DataSettings
from shelfcast.api.verb import verb
from shelfcast.core.arrays import Bools
from shelfcast.core.errors import InputError
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.states import State
from shelfcast.core.tables import keyed
from shelfcast.core.text import counted, listed, listed_keys
from shelfcast.io.dataset import Dataset
from shelfcast.results.result import Result
from shelfcast.results.series import sale_dates

SETTINGS_FILE = "shelfcast.toml"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Check(Result):
    """Each column's role, all that was cleaned, and what each series' history holds."""

    dataset: Dataset

    @property
    def panel(self) -> Panel:
        return self.dataset.panel

    def tables(self) -> Mapping[str, pl.DataFrame]:
        log = self.dataset.log
        return {
            "check_columns": pl.DataFrame([asdict(column) for column in log.columns]),
            "check_findings": pl.DataFrame([asdict(finding) for finding in log.findings]),
            "check_series": self._series(),
        }

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        return {SETTINGS_FILE: lambda path: path.write_text(self.settings_toml(), "utf-8")}

    def record(self) -> dict[str, Any]:
        counts = {name: int(cells.sum()) for name, cells in _conditions(self.panel).items()}
        size = {"series": len(self.panel), "periods": len(self.panel.periods)}
        return {"reading": self.dataset.to_dict(), **size, "counts": counts}

    def settings_toml(self) -> str:
        """The choices made, as a settings file with which later runs read the files in the same way."""
        settings = self.dataset.options.settings()
        return "".join(
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items()
        )

    def summary(self) -> list[str]:
        log, lines = self.dataset.log, []
        for file in dict.fromkeys([c.file for c in log.columns] + [f.file for f in log.findings]):
            roles = {column.column: column.role for column in log.columns if column.file == file}
            width = max(map(len, roles), default=0)
            lines += [file, *(f"  {column:<{width}}  {role}" for column, role in roles.items())]
            lines += [f"  - {f.message}" for f in log.findings if f.file == file and not f.warn]
        if self.origin.get("settings", {}).get("write_config"):
            return [*lines, *_overview(self.panel), f"Wrote these choices to {SETTINGS_FILE}."]
        return [*lines, *_overview(self.panel)]

    def _series(self) -> pl.DataFrame:
        panel = self.panel
        columns = {
            "sold": np.nansum(panel.sales, axis=1),
            "first_sale": sale_dates(panel, (panel.sales > 0).argmax(axis=1)),
            "last_sale": sale_dates(panel, panel.last_sale),
            **{name: cells.sum(axis=1) for name, cells in _conditions(panel).items()},
            "former_rate": panel.former_rate,
        }
        return keyed(panel.keys, slice(None), columns)


def _conditions(panel: Panel) -> dict[str, Bools]:
    """By condition, the periods whose sales are not simply taken as the demand."""
    states = panel.states
    return {
        "gaps_read_as_zero": panel.absent & (states == State.SOLD_NONE),
        "unknown": states == State.UNKNOWN,
        "closed": states == State.CLOSED,
        "not_listed": states == State.NOT_LISTED,
        "out_of_stock": (states == State.OUT_OF_STOCK) & ~panel.suspected,
        "suspected_stockouts": panel.suspected,
        "outliers": panel.outliers,
    }


def _overview(panel: Panel) -> list[str]:
    def named(series: Bools) -> str:
        return f"{counted(series.sum(), 'series')} ({listed_keys(panel.keys.filter(series))})"

    periods, units = counted(len(panel.periods), panel.freq), counted(np.nansum(panel.sales), "unit")
    lines = [f"{counted(len(panel), 'series')} by {listed(panel.key_names)}, {periods}, {units} sold"]
    found = _conditions(panel)
    meanings = {
        "gaps_read_as_zero": "Gaps read as no sales",
        "unknown": "Gaps read as unknown",
        "closed": "Closed",
        "out_of_stock": "Stock-outs",
        "suspected_stockouts": "Suspected stock-outs",
        "outliers": "Outliers, capped",
    }
    for name, meaning in meanings.items():
        series = np.asarray(found[name].any(axis=1))
        where = f"{counted(found[name].sum(), panel.freq)} in {named(series)}"
        lines.append(f"  {meaning}: {where if series.any() else 'none'}")
    for meaning, series in {"New, without sales": ~panel.started, "Dormant": panel.dormant}.items():
        lines += [f"  {meaning}: {named(series)}"] if series.any() else []
    return lines


class CheckSettings(DataSettings):
    stock: PathOrFrame | None = Field(default=None, description="Today's stock, to see how its keys match.")
    write_config: bool = Field(
        default=False, description=f"Write the choices made to ./{SETTINGS_FILE}, which later commands read."
    )

    def deliver(self, result: Result) -> None:
        assert isinstance(result, Check)
        if self.write_config:
            _write_new(Path(SETTINGS_FILE), result.settings_toml())
        super().deliver(result)


def _write_new(path: Path, text: str) -> None:
    """A settings file may hold the user's own lines, so none is ever replaced."""
    try:
        if not (path.exists() and path.read_bytes() == text.encode()):
            with path.open("xb") as file:
                file.write(text.encode())
    except FileExistsError:
        raise InputError(
            f"{path} exists and is left as it is. Remove it, or add these lines:\n{text}"
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror}). Run in a folder that you can write to."
        ) from None


@verb(CheckSettings)
def check(settings: CheckSettings) -> Check:
    """Show how the files were understood, without fitting anything.

    >>> sales = pl.DataFrame({"sku": "A", "date": ["2024-01-01", "2024-01-08"], "qty": [4, 6]})
    >>> check(sales).to_frame().select("column", "role").rows()
    [('date', 'date'), ('qty', 'units sold'), ('sku', 'key')]
    """
    dataset = pipeline.read(settings, settings.stock)
    if settings.stock is not None:
        memory().read_stock(dataset, settings.stock)
    return Check(dataset=dataset, notices=dataset.notices)

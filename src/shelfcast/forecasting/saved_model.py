"""A fitted model in a folder: model.json, state.json and arrays.npz. No pickle and no paths."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.model import Fitted
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Periods
from shelfcast.core.text import listed
from shelfcast.features.calendar import with_holidays
from shelfcast.storage.atomic_folder import Published, locked_for_reading, publish
from shelfcast.storage.manifest import damaged, read_record
from shelfcast.storage.stored_values import read_values, value_files

# Raise this when an earlier release could not read what is saved. Classes have versions of their own.
MODEL_FORMAT = 4
_WHAT, _HISTORY = "saved model", "history_"


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A fitted model, with what it must find again in later data.

    periods:  the history that it was fitted on.
    drivers:  the columns that it was given, without their values.

    >>> import tempfile
    >>> from shelfcast.models import Mean
    >>> panel = Panel.from_arrays([[4, 6, 8]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = SavedModel.of(Mean().fit(panel, 2), "mean", panel, 2).save(folder)
    ...     SavedModel.load(folder).fitted.predict(panel).mean.tolist()
    [[6.0, 6.0]]
    """

    fitted: Fitted
    label: str
    horizon: int
    periods: Periods
    key_names: tuple[str, ...]
    drivers: tuple[Driver, ...]
    country: str | None = None

    @classmethod
    def of(
        cls, fitted: Fitted, label: str, panel: Panel, horizon: int, country: str | None = None
    ) -> "SavedModel":
        silent = np.full((1, 1), np.nan, np.float32)
        drivers = tuple(Driver(d.name, d.kind, d.known, silent, d.labels) for d in panel.drivers)
        return cls(fitted, label, horizon, panel.periods, panel.key_names, drivers, country)

    @property
    def fitted_until(self) -> date:
        return self.periods.date_of(len(self.periods) - 1)

    def save(self, folder: str | os.PathLike[str], history: Mapping[str, Any] | None = None) -> Published:
        """``history`` holds the values of the dataset that it was fitted on, if they are to be kept too."""
        files = {
            **value_files(vars(self), compressed=True),
            **(value_files(history, _HISTORY) if history else {}),
        }
        record = {
            "format": MODEL_FORMAT,
            "shelfcast": version("shelfcast"),
            "model": self.label,
            "horizon": self.horizon,
            "freq": self.periods.freq,
            "fitted_until": self.fitted_until,
        }
        return publish(Path(folder), files, "model.json", record)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "SavedModel":
        with locked_for_reading(folder := Path(folder)):
            values = read_values(folder, read_record(folder / "model.json", MODEL_FORMAT, _WHAT), _WHAT)
        try:
            return cls(**values)
        except TypeError:
            raise damaged(folder / "state.json", _WHAT, "cannot be read") from None

    @staticmethod
    def history_in(folder: str | os.PathLike[str]) -> dict[str, Any] | None:
        """The ``history`` that was saved with the model in a folder."""
        with locked_for_reading(folder := Path(folder)):
            record = read_record(folder / "model.json", MODEL_FORMAT, _WHAT)
            return (
                read_values(folder, record, _WHAT, _HISTORY)
                if f"{_HISTORY}state.json" in record["files"]
                else None
            )

    def adopt(self, panel: Panel) -> Panel:
        """A panel as it was read, given the holidays and the roles of columns that the fit had."""
        panel = with_holidays(panel, self.country, self.horizon) if self.country else panel
        present, silence = (
            {d.name: d for d in panel.drivers},
            np.full((1, len(panel.periods)), np.nan, np.float32),
        )
        drivers = [
            replace(present.pop(d.name), kind=d.kind, known=d.known)
            if d.name in present
            else replace(d, values=silence)
            for d in self.drivers
        ]
        return panel.with_drivers([*drivers, *present.values()])

    def notices(self, panel: Panel) -> tuple[Notice, ...]:
        """What makes this model a doubtful choice for a panel as it was read."""
        panel = with_holidays(panel, self.country, 0) if self.country else panel
        present, notices = {driver.name for driver in panel.drivers}, []
        if missing := [d.name for d in self.drivers if d.name not in present and d.kind is not Kind.UPLIFT]:
            message = (
                f"The saved model uses {listed(missing)}, which the files lack. Usual values are assumed."
            )
            notices.append(Notice("model-driver-missing", message))
        age = len(panel.periods) - 1 - int(panel.periods.position_of(self.fitted_until))
        if age < 0:
            message = f"The saved model has seen sales up to {self.fitted_until}, later than these end."
            notices.append(Notice("model-saw-later-sales", message))
        elif age > max(self.horizon, panel.freq.periods_in(91)):
            message = f"The saved model has seen no sales of the last {age} {panel.freq}s. Fit it again soon."
            notices.append(Notice("model-old", message))
        return tuple(notices)

    def check_options(self, model: str | None, country: str | None) -> None:
        """Refuse a run that asks for another model or country than this one was fitted with."""
        for name, asked, own in (("model", model, self.label), ("country", country, self.country)):
            if asked and asked.partition(":")[0].casefold() != (own or "").partition(":")[0].casefold():
                had = option(name, own) if own else f"no {option(name)}"
                raise InputError(
                    f"The saved model was fitted with {had}, and this run asks for {asked}. "
                    f"Leave out {option(name)}, or fit again without {option('load_model')}."
                )

    def check(self, panel: Panel, horizon: int) -> None:
        """Refuse sales or a horizon that this model was not fitted for."""
        if panel.freq is not self.periods.freq:
            raise InputError(
                f"The saved model forecasts {self.periods.freq}s, and these sales are by {panel.freq}. "
                f"Add {option('freq', self.periods.freq)}, or fit again without {option('load_model')}."
            )
        if panel.key_names != self.key_names:
            raise InputError(
                f"The saved model knows series by {', '.join(self.key_names)}, and these sales by "
                f"{', '.join(panel.key_names)}. Add {option('id', self.key_names)}, or fit again."
            )
        if horizon > self.horizon:
            raise InputError(
                f"The saved model forecasts {self.horizon} {panel.freq}s, and this run needs {horizon}. "
                f"Fit and save it again with {option('horizon', horizon)}."
            )

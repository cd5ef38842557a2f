"""Demand forecasts and order quantities from a shop's sales export.

Each verb of the command is a function here. Importing this package loads nothing until one is used.

>>> import polars as pl
>>> import shelfcast
>>> days = ["2025-01-06", "2025-01-13", "2025-01-20"]
>>> sales = pl.DataFrame({"sku": "A", "date": days, "sales": [11, 12, 13]})
>>> shelfcast.forecast(sales, horizon=2, model="mean").to_frame()["mean"].to_list()
[12.0, 12.0]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shelfcast import models
    from shelfcast.api.backtest import backtest
    from shelfcast.api.check import check
    from shelfcast.api.demo import demo
    from shelfcast.api.explain import explain
    from shelfcast.api.forecast import forecast
    from shelfcast.api.order import order
    from shelfcast.api.simulate import simulate
    from shelfcast.api.track import track
    from shelfcast.core.errors import InputError, Question

__all__ = [
    "InputError",
    "Question",
    "backtest",
    "check",
    "demo",
    "explain",
    "forecast",
    "models",
    "order",
    "simulate",
    "track",
]

# Each verb lives in the module of its name under `api`. The lines are here so that help imports none of them.
VERBS = {
    "demo": "Generate a shop and do the whole job on it.",
    "check": "Show how the files were understood. Fits nothing.",
    "forecast": "Forecast demand, with a report and a workbook.",
    "order": "Forecast demand and decide what to order.",
    "backtest": "Compare models on your own history.",
    "simulate": "Show the cost and service that ordering would have had.",
    "explain": "Show what drives demand, and each forecast.",
    "track": "Compare past runs with what then sold.",
}

if not TYPE_CHECKING:  # hidden from type checkers, so that they still catch a misspelt name

    def __getattr__(name: str) -> Any:
        if name in VERBS:
            return getattr(import_module(f"shelfcast.api.{name}"), name)
        if name == "models":
            return import_module("shelfcast.models")
        if name in ("InputError", "Question"):
            return getattr(import_module("shelfcast.core.errors"), name)
        if name == "__version__":
            return import_module("importlib.metadata").version("shelfcast")
        raise AttributeError(f"module 'shelfcast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

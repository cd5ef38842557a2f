"""Demand forecasts and order quantities from a shop's sales export.

Each verb of the command is a function here, and each stage of the work a class. Importing this package loads
nothing until one is used. Editors and type checkers read `__init__.pyi`, which `api/stub.py` writes.

>>> import polars as pl
>>> import shelfcast
>>> days = ["2025-01-06", "2025-01-13", "2025-01-20"]
>>> sales = pl.DataFrame({"sku": "A", "date": days, "sales": [11, 12, 13]})
>>> shelfcast.forecast(sales, horizon=2, model="mean").to_frame()["mean"].to_list()
[12.0, 12.0]
"""

from importlib import import_module
from typing import Any

# Each verb lives in the module of its name under `api`. The lines are here so that help imports none of them.
VERBS = {
    "demo": "Generate a shop and do the whole job on it.",
    "check": "Show how the files were understood. Fits nothing.",
    "forecast": "Forecast demand, with a report and a workbook.",
    "order": "Forecast demand and decide what to order.",
    "allocate": "Send stock to stores, and move it between them.",
    "markdown": "Say when and how deep to cut a season's prices.",
    "backtest": "Compare models on your own history.",
    "simulate": "Show the cost and service that ordering would have had.",
    "explain": "Show what drives demand, and each forecast.",
    "track": "Compare past runs with what then sold.",
}

CLASSES = {
    "Dataset": "io.dataset",
    "Forecaster": "stages.forecaster",
    "Forecast": "core.forecast",
    "Planner": "stages.planner",
    "OrderPlan": "inventory.ordering",
    "Allocator": "stages.season_planners",
    "TransferPlan": "inventory.allocation.transfers",
    "MarkdownPlanner": "stages.season_planners",
    "MarkdownPlan": "merchandising.markdowns",
    "Workspace": "workspace.workspace",
    "Decision": "workspace.decision",
    "LineEdit": "workspace.line_edits",
    "Result": "results.result",
    "Run": "results.run",
    "Allocated": "results.season",
    "MarkedDown": "results.season",
    "Backtest": "results.backtest",
    "Check": "api.check",
    "Explanation": "results.explanation",
    "Simulated": "results.simulation",
    "Tracking": "results.tracking",
    "InputError": "core.errors",
    "Notice": "core.errors",
    "Question": "core.errors",
}
__all__ = [*CLASSES, *VERBS, "models"]


def __getattr__(name: str) -> Any:
    if name in VERBS or name in CLASSES:
        return getattr(import_module(f"shelfcast.{CLASSES.get(name, f'api.{name}')}"), name)
    if name == "models":
        return import_module("shelfcast.models")
    if name == "__version__":
        return import_module("importlib.metadata").version("shelfcast")
    raise AttributeError(f"module 'shelfcast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""Plain words for each accuracy measure and term of art."""

from collections.abc import Iterable
from typing import NamedTuple


class Definition(NamedTuple):
    """``name`` is for a heading, and ``meaning`` for the reader who asks what it is."""

    name: str
    meaning: str


LIKELY = (0.1, 0.9)  # The likely range lies between these quantiles.
# The keys of measures are the columns of the result tables.
GLOSSARY = {
    key: Definition(name, meaning)
    for key, name, meaning in (
        ("series", "Series", "The sales of one item in one place. Each series has a forecast of its own."),
        ("backtest", "Backtest", "A test that hides the latest sales, forecasts them, and compares."),
        ("wape", "Error (WAPE)", "All the misses added up, as a share of sales. Lower is better."),
        ("bias", "Bias", "How far the forecasts were too high (+) or too low (-) in all. Zero is best."),
        ("mape", "Mean error (MAPE)", "The average miss in percent, where something sold. Lower is better."),
        (
            "rmse",
            "Typical miss (RMSE)",
            "The miss in units, weighing large ones more. Lower is better.",
        ),
        ("nrmse", "Relative miss (NRMSE)", "The typical miss as a share of average sales. Lower is better."),
        (
            "mase",
            "Scaled error (MASE)",
            "The average miss, over that of repeating the last season in the history. Lower is better.",
        ),
        (
            "rmsse",
            "Scaled large misses (RMSSE)",
            "The typical miss, over the usual change from one period to the next. Lower is better.",
        ),
        ("pinball", "Range error", "A score of the whole range, called pinball loss. Lower is better."),
        (
            "coverage",
            "Inside the range",
            "How often sales fell inside the likely range. It should be 80% or, for slow sellers, more.",
        ),
        ("likely_range", "Likely range", "Sales should fall inside it eight times in ten."),
        ("quantile", "Quantile", "A level that sales stay under with some chance: 90% for the 90% quantile."),
        ("value_added", "Value added", "The points of error that a step saved. Above zero, it helped."),
        ("auto", "Auto model", "It blends several models, by how well each forecast your sales."),
        ("service_level", "Service level", "The chance of not running out before the next delivery."),
        ("fill_rate", "Fill rate", "The share of demand that is served from stock."),
        (
            "safety_stock",
            "Safety stock",
            "Extra units, in case demand is high or goods are late.",
        ),
        ("lead_time", "Lead time", "The time from placing an order until its goods can be sold."),
        ("cover", "Cover", "How long the stock lasts if demand is as forecast."),
        ("look_alikes", "Look-alikes", "Earlier launches that resemble a new item, and guide its forecast."),
        ("driver", "Driver", "Something that moves sales, such as a price, a promotion or a holiday."),
        ("lift", "Lift", "How much more sells with a promotion or event than without, at the same price."),
        ("elasticity", "Elasticity", "An elasticity of -2 means that a price 1% higher sells 2% less."),
        (
            "coefficient",
            "Strength",
            "How far sales move when the driver moves by its usual amount, as a share of their own usual "
            "movement (the standardised coefficient).",
        ),
        (
            "vif",
            "Overlap (VIF)",
            "How much the driver moves with the others. At 1 it stands alone; above 5 its effect is hard to "
            "tell from theirs.",
        ),
    )
}
# The inputs of a model are named "group: input". These are the groups.
INPUT_GROUPS = {
    "level": "How much the item sells, its age, its time without a sale, and how far ahead the forecast is.",
    "window": "Its latest sales. Lag 1 is the last period, and lag 2 the one before.",
    "statistical": "The forecast, level, trend and season that a simpler model finds.",
    "dates": "The weekday, the day of the month and the time of year.",
    "season": "What it and its group sold at this time in earlier years.",
    "related": "The recent sales of the items in its groups.",
    "plan": "Its planned prices, promotions and events, against the usual ones.",
    "past drivers": "What is known only afterwards, such as page views.",
    "attributes": "What the items file says of it.",
}


def definitions(columns: Iterable[str]) -> list[Definition]:
    """Those of the measures among some columns.

    >>> [each.name for each in definitions(["run", "naive_wape", "wape", "bias"])]
    ['Error (WAPE)', 'Bias']
    """
    found = (GLOSSARY[key] for name in columns for key in GLOSSARY if f"_{name}".endswith(f"_{key}"))
    return list(dict.fromkeys(found))

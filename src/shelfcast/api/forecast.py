"""The `forecast` verb."""

from shelfcast.api.distributed import read_or_survey
from shelfcast.api.forecast_in_parts import InParts
from shelfcast.api.pipeline import forecast_run
from shelfcast.api.settings import ForecastSettings
from shelfcast.api.verb import verb
from shelfcast.results.run import Run


@verb(ForecastSettings)
def forecast(settings: ForecastSettings) -> Run:
    """Forecast demand for every series: its mean, spread and quantiles, per period and in total.

    >>> import polars as pl
    >>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01-31", "2025-02-28"], "sales": [10, 14]})
    >>> forecast(sales, horizon=1, model="mean").to_frame().select("sku", "date", "mean").row(0)
    ('A', datetime.date(2025, 3, 31), 12.0)
    """
    dataset, parts = read_or_survey(settings)
    return forecast_run(settings, dataset, parts=InParts(parts, settings) if parts else None)

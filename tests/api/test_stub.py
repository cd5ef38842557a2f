import jedi
import pytest

from shelfcast.api import stub


def test_the_stub_follows_the_settings():
    assert stub.PATH.read_text("utf-8") == stub.stub(), "Run python -m shelfcast.api.stub"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("shelfcast.forecast('sales.csv', hor", "horizon="),
        ("shelfcast.order('sales.csv', serv", "service_level="),
        ("shelfcast.forecast('sales.csv').to_f", "to_frame"),
        ("shelfcast.Planner(bud", "budget="),
        ("shelfcast.Dataset.read('sales.csv', ite", "items="),
        ("shelfcast.Forecaster().fit('sales.csv').predict().quan", "quantiles"),
        ("shelfcast.models.ARI", "ARIMA"),
    ],
)
def test_an_editor_completes_options_and_results(typed, offered):
    script = jedi.Script(f"import shelfcast\n{typed}", environment=jedi.InterpreterEnvironment())
    assert offered in [found.name for found in script.complete()]

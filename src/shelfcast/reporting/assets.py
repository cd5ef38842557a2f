"""Where the files are that a browser needs. A server can mount them, and the report holds them inline."""

from importlib.util import find_spec
from pathlib import Path

STATIC = Path(__file__).with_name("static")


def plotly_script() -> Path:
    """Plotly's own script. Importing the package to find it would take longer than writing a small report."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    return Path(plotly.origin).with_name("package_data") / "plotly.min.js"

"""The two HTML pages. All else is drawn in the browser, from the JSON API."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Template
from starlette.responses import HTMLResponse

from shelfcast.reporting.assets import plotly_script

STATIC = Path(__file__).with_name("static")


def login_page(accounts: bool, status: int = 200, name: str = "", problem: str = "") -> HTMLResponse:
    template = Template((STATIC / "login.html").read_text("utf-8"), autoescape=True)
    return HTMLResponse(template.render(accounts=accounts, name=name, problem=problem), status)


@cache
def _map_styles() -> list[str]:
    """Plotly adds styles for maps, which the page's policy forbids, unless their id is taken."""
    return re.findall(r'getElementById\("([0-9a-f]{64})"\)', plotly_script().read_text("utf-8"))


def main_page() -> HTMLResponse:
    """Naming every script ahead lets the browser fetch them at once, and not one import after another."""
    scripts = sorted(path.relative_to(STATIC).as_posix() for path in STATIC.rglob("*.js"))
    return HTMLResponse(
        Template((STATIC / "index.html").read_text("utf-8"), autoescape=True).render(
            scripts=scripts, taken=_map_styles()
        )
    )

"""HTML from the templates, in which every value is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from shelfcast.core.text import counted
from shelfcast.reporting.assets import STATIC
from shelfcast.reporting.wording.formatting import amount, cell, day, share, spelled, title
from shelfcast.reporting.wording.glossary import GLOSSARY, INPUT_GROUPS, definitions


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader([STATIC.with_name("templates"), STATIC]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        {f.__name__: f for f in (amount, share, day, counted, cell, spelled, definitions)}, heading=title
    )
    environment.globals.update(glossary=GLOSSARY, input_groups=INPUT_GROUPS)
    return environment

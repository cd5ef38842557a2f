"""The `models` command."""

import inspect
from dataclasses import fields

import typer

from shelfcast.catalogue import CATALOGUE, named
from shelfcast.cli.terminal import on_terminal


def show_models(name: str | None) -> None:
    with on_terminal():
        typer.echo("\n".join(_overview() if name is None else _details(name)))


def _overview() -> list[str]:
    width = max(map(len, CATALOGUE)) + 2
    lines = []
    for name, model in CATALOGUE.items():
        lines.append(f"{name:<{width}}{(inspect.getdoc(model) or '').splitlines()[0]}")
        lines.append(f"{'':<{width}}Uses: {', '.join(('sales', *model.uses))}.")
    return [*lines, "", "Choose one with --model NAME. `shelfcast models NAME` shows its settings."]


def _details(name: str) -> list[str]:
    model = named(name)
    description = (inspect.getdoc(model) or "").split(">>>")[0].replace("``", "").strip()
    defaults = [f"  {field.name}={getattr(model(), field.name)}" for field in fields(model)]
    return [
        description,
        "",
        f"Settings and their defaults, for --model {model.name}:SETTING=VALUE,...",
        *defaults,
    ]

"""A command for each verb, made from its settings. Typer parses the line, which the settings check."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand

import shelfcast
from shelfcast.api.resolving import names_of, resolve
from shelfcast.api.verb import option_groups
from shelfcast.cli.terminal import on_terminal, show_result
from shelfcast.core.option_names import flag
from shelfcast.core.options import COMMAS, REPEATS, choices_of, type_parts
from shelfcast.storage.workspace_folder import enclosing_workspace, marks_workspace

SETTINGS_FILE = Path("shelfcast.toml")
DEFAULT_FOLDERS = {"demo": "shelfcast-demo", "check": None}
DEFAULT_FOLDER = "shelfcast-out"
_FLAG_COLUMNS = 22  # holds most flags, and leaves two thirds of an 80-column terminal for their help


class GroupedHelp(TyperCommand):
    """Lists the options under headings. Typer does that only with Rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if line := parameter.get_help_record(ctx):
                name = parameter.metavar if parameter.param_type_name == "argument" else line[0]  # no type
                heading = getattr(parameter, "rich_help_panel", None) or "Help"
                sections.setdefault(heading, []).append((str(name), line[1]))
        for heading, lines in sections.items():
            with formatter.section(heading):
                formatter.write_dl(lines, col_max=_FLAG_COLUMNS)


def command_for(name: str) -> Callable[..., None]:
    verb = getattr(shelfcast, name)
    folder = DEFAULT_FOLDERS.get(name, DEFAULT_FOLDER)

    def command(**typed: Any) -> None:
        given: dict[str, Any] = {
            option: value if isinstance(value, bool) else _gathered(value, verb.settings.model_fields[option])
            for option, value in typed.items()
            if value not in (None, [], ())
        }
        with on_terminal():
            workspace = None if name == "demo" else enclosing_workspace(Path())
            nearest = (workspace or Path()) / SETTINGS_FILE
            if "config" not in given and name != "demo" and nearest.exists():
                given["config"] = nearest
                typer.echo(f"Using the settings in {nearest}.")
            if marks_workspace(config := Path(given.get("config", "")).expanduser()):
                workspace = config.parent
            if workspace is None and resolve(verb.settings, name, given).out is None:
                given["out"] = folder
            result = verb(**given) if workspace is None else shelfcast.Workspace(workspace).run(name, **given)
        show_result(result)
        if workspace is not None and name in ("order", "allocate"):
            typer.echo(f"This is run {result.origin['run']}. To order it, run `shelfcast po approve --all`.")

    parameters = [
        _parameter(option, field, folder, heading)
        for heading, fields in option_groups(verb.settings).items()
        for option, field in fields.items()
    ]
    command.__doc__ = verb.__doc__.split("\n\n")[0]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _gathered(words: list[str], field: FieldInfo) -> str | list[str]:
    """An option typed more than once keeps all its words, or the last if it holds a single value."""
    parts = type_parts(field)
    if REPEATS in parts:
        return words
    if COMMAS in parts:
        return ",".join(words)
    return words if len(words) > 1 and Any in parts else words[-1]


def _parameter(name: str, field: FieldInfo, folder: str | None, heading: str) -> inspect.Parameter:
    parts = type_parts(field)
    default = folder if name == "out" else None if field.is_required() else field.default
    shown = (
        ",".join(map(str, default)) if isinstance(default, tuple) else "on" if default is True else default
    )
    text = f"{field.description} Default: {shown}." if shown else field.description
    look: dict[str, Any] = {"help": text, "show_default": False, "rich_help_panel": heading}
    kind: Any
    if field.kw_only is False:
        kind = Annotated[list[str] | None, typer.Argument(metavar=name.upper(), **look)]
    elif bool in parts and str not in parts:
        flags = f"{flag(name)}/{flag(f'no_{name}')}"  # the second undoes a line of the settings file
        kind = Annotated[bool | None, typer.Option(flags, **look)]
    else:
        kind = Annotated[
            list[str] | None, typer.Option(flag(name), metavar=_placeholder(name, field), **look)
        ]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)


def _placeholder(name: str, field: FieldInfo) -> str:
    parts = type_parts(field)
    if names := names_of(field):
        return "NAME=FILE" if name == "scenario" else names.value
    if choices := choices_of(field):
        return "|".join(choices)
    if COMMAS in parts:
        return "A,B"
    return "N" if int in parts or float in parts else "NAME" if name == "model" else "TEXT"

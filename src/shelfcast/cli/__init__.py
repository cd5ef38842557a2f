"""The command. It imports only the verb that was asked for, so that help is immediate."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import shelfcast


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit: 0 when done, 2 for a problem with input or options, 1 for a fault of ours."""
    if arguments is None:
        arguments = sys.argv[1:]
        _tune_process()
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})(_root)
    for name, line in shelfcast.VERBS.items():
        if name == next((word for word in arguments if not word.startswith("-")), None):
            from shelfcast.cli.commands import GroupedHelp, command_for

            app.command(name, cls=GroupedHelp)(command_for(name))
        else:
            app.command(name, short_help=line)(lambda: None)
    app.command("models", short_help="List the models and what each can use.")(_models)
    app(arguments, prog_name="shelfcast")


def _tune_process() -> None:
    """Settings of the whole process, which the library leaves to its caller."""
    # Idle OpenMP and BLAS threads spin, and so take the cores from our own. They read this as they load.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them, then and at exit, slows a small run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"shelfcast {version('shelfcast')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Demand forecasts and order quantities from a shop's sales export.

    New here? Run `shelfcast demo`. For a verb's options, run `shelfcast forecast --help`.
    """


def _models(name: Annotated[str | None, typer.Argument(help="Show this model's settings.")] = None) -> None:
    """List the models and what each can use, or describe one."""
    from shelfcast.cli.catalogue import show_models

    show_models(name)

"""The command. It imports only the verb that was asked for, so that help is immediate."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import shelfcast

# Each one's module under `cli`, in which it is a function or a group of commands, and its line in the help.
WORKSPACE_COMMANDS = {
    "serve": ("workbench", "Open the planner's workbench in a browser."),
    "init": ("workspace", "Make a workspace, which remembers runs and orders."),
    "po": ("order_book", "Approve, send and receive purchase orders."),
    "decide": ("workspace", "Save overrides, corrections and item settings."),
    "show": ("workspace", "Show what changed, suppliers, classes and history."),
    "users": ("workbench", "Keep the accounts of a shared workbench."),
    "backup": ("workspace", "Copy the workspace to one ZIP file."),
    "prune": ("workspace", "Free the disk space of old runs."),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit: 0 when done, 2 for a problem with input or options, 1 for a fault of ours."""
    if arguments is None:
        arguments = sys.argv[1:]
        _tune_process()
        if arguments and arguments[0] in shelfcast.VERBS:  # and not for a server, which runs for weeks
            _keep_freed_memory()
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})(_root)
    asked = next((word for word in arguments if not word.startswith("-")), None)
    for name, line in shelfcast.VERBS.items():
        if name == asked:
            from shelfcast.cli.commands import GroupedHelp, command_for

            app.command(name, cls=GroupedHelp)(command_for(name))
        else:
            app.command(name, short_help=line)(lambda: None)
    for name, (module, line) in WORKSPACE_COMMANDS.items():
        command = getattr(import_module(f"shelfcast.cli.{module}"), name) if name == asked else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=line)(command)
    app.command("models", short_help="List the models and what each can use.")(_models)
    app(arguments, prog_name="shelfcast")


def _tune_process() -> None:
    """Settings of the whole process, which the library leaves to its caller."""
    # Idle OpenMP and BLAS threads spin, and so take the cores from our own. They read this as they load.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("POLARS_THP", "1")  # huge pages, which spare it most of its page faults
    # Imports make many objects and no garbage. Searching them, then and at exit, slows a small run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _keep_freed_memory() -> None:
    """Have glibc reuse freed arrays in all threads, and not ask the system for each one anew. That takes a
    tenth off a large run. The numbers are those of `mallopt` in malloc.h."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for parameter, value in (trim_threshold, 1 << 30), (mmap_max, 0), (arena_max, 1):
            mallopt(parameter, value)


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

"""What the command prints: progress and problems on stderr, the summary on stdout."""

import io
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING

import typer

from shelfcast.core.errors import InputError, Question
from shelfcast.core.option_names import options_as_flags
from shelfcast.core.progress import listening
from shelfcast.results.result import Result

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class _Display:
    """Says each announcement once, and draws bars if it was given any."""

    def __init__(self, bars: "Progress | None") -> None:
        self._bars, self._lock = bars, threading.Lock()
        self._tasks: dict[str, TaskID] = {}
        self._said: set[str] = set()

    def progress(self, task: str, done: int, total: int) -> None:
        if self._bars is None:
            return
        with self._lock:
            if task not in self._tasks:
                self._tasks[task] = self._bars.add_task(task, total=total if total > 1 else None)
            self._bars.update(self._tasks[task], completed=done)
            if done >= total:
                self._bars.remove_task(self._tasks.pop(task))

    def announce(self, message: str) -> None:
        with self._lock:
            if message not in self._said:
                self._said.add(message)
                print(message, file=sys.stderr, flush=True)


@contextmanager
def on_terminal(bars: bool = True) -> Iterator[None]:
    """Show the progress of the work inside, and turn a problem with the input into exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console that cannot show a key must not end the run
            stream.reconfigure(errors="backslashreplace")
    try:
        with options_as_flags(), ExitStack() as stack:
            stack.enter_context(
                listening(_Display(stack.enter_context(_bars()) if bars and sys.stderr.isatty() else None))
            )
            yield
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        for choice in error.choices if isinstance(error, Question) else ():
            if choice.examples:
                typer.echo(f"  {choice.label}: {', '.join(choice.examples)}", err=True)
        raise typer.Exit(2) from None
    except MemoryError:
        remedy = (
            "Save the sales as Parquet and give --split with a store or category column, or use --freq week."
        )
        typer.echo(f"Error: This machine has too little memory for the run. {remedy}", err=True)
        raise typer.Exit(2) from None


@options_as_flags()
def show_result(result: Result) -> None:
    kept = [each.notices for each in result.published] + [each.notices for each in result.in_databases]
    for notice in chain(result.notices, *kept):
        typer.echo(f"{typer.style('Note:', fg='yellow')} {notice.message}")
    for line in result.summary():
        typer.echo(line)
    for stored in result.in_databases:
        typer.echo(f"Wrote to {stored.database}: {', '.join(stored.tables)}")
    for published in result.published:
        typer.echo(f"Wrote to {published.folder}: {', '.join(published.files)}")
        for page in (name for name in published.files if name.endswith(".html")):
            typer.echo(f"Open {typer.style(str(published.folder / page), bold=True)} in a browser.")


def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)

"""The commands that start the workbench and keep its accounts."""

import sys
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from shelfcast.cli.terminal import on_terminal
from shelfcast.cli.workspace_options import HERE, Folder, new_app, opened, show_table
from shelfcast.core.errors import InputError
from shelfcast.workspace.users import Role, User

DEMO_FOLDER = Path("shelfcast-demo-workspace")

users = new_app("The accounts of a workbench that other machines can reach.")
Name = Annotated[str, typer.Argument(metavar="NAME", help="The name to sign in with.")]
_ROLES = "A viewer reads, a planner also changes, and an approver also approves orders."


def serve(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="The workspace, which is made if need be. Default: this folder."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="Default: 8765, or the next that is free."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="H", help="Any other than this machine's loopback needs accounts.")
    ] = "127.0.0.1",
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="The address of a proxy in front. It needs accounts."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the link in a browser.")] = True,
    demo: Annotated[
        bool, typer.Option("--demo", help=f"Show a generated shop, by default in ./{DEMO_FOLDER}.")
    ] = False,
) -> None:
    """Open the planner's workbench in a browser: from dropped files to approved orders."""
    from shelfcast.workbench.server import serve as start

    folder = (folder or (DEMO_FOLDER if demo else HERE)).expanduser().absolute()
    with on_terminal(bars=False):
        start(folder, host=host, port=port, url=url, browser=browser, demo=demo, say=typer.echo)


@users.command()
def add(
    name: Name, role: Annotated[Role, typer.Option(help=_ROLES)] = "planner", folder: Folder = HERE
) -> None:
    """Add an account. The password is asked for, or read from the first line of a pipe."""
    with opened(folder, bars=False) as shop:
        if shop.users.get(name := name.strip()):
            raise InputError(f"There is an account called {name!r} already. See `shelfcast users --help`.")
        shop.users.save(User(name, role, _new_password()))
        typer.echo(f"Added {name}, as {role}.")


@users.command()
def password(name: Name, folder: Folder = HERE) -> None:
    """Give an account a new password, and sign it out everywhere."""
    with opened(folder, bars=False) as shop:
        shop.users.save(User(name, shop.users.named(name).role, _new_password()))
        typer.echo(f"Changed the password of {name}.")


@users.command()
def role(name: Name, role: Annotated[Role, typer.Argument(help=_ROLES)], folder: Folder = HERE) -> None:
    """Give an account another role. It counts at once."""
    with opened(folder) as shop:
        shop.users.save(User(name, role, shop.users.named(name).password_hash))
        typer.echo(f"{name} is now {role}.")


@users.command()
def remove(name: Name, folder: Folder = HERE) -> None:
    """Remove an account. Its decisions stay in the history."""
    with opened(folder) as shop:
        shop.users.remove(name)
        typer.echo(f"Removed {name}.")


@users.command("list")
def list_users(folder: Folder = HERE) -> None:
    """List the accounts."""
    with opened(folder) as shop:
        rows = [{"name": user.name, "role": user.role} for user in shop.users.all()]
        show_table(pl.DataFrame(rows), empty="There are no accounts.")


def _new_password() -> str:
    from shelfcast.workbench.accounts import hashed

    if sys.stdin.isatty():
        return hashed(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return hashed(sys.stdin.readline().rstrip("\r\n"))

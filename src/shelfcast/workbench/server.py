"""Starts the workbench on a workspace, and prints the link to it."""

import errno
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from shelfcast.core.errors import InputError
from shelfcast.core.option_names import flag
from shelfcast.storage.atomic_folder import WORK
from shelfcast.storage.workspace_folder import enclosing_workspace
from shelfcast.workbench.access import Access, is_loopback
from shelfcast.workbench.app import create_app
from shelfcast.workbench.bench import Bench
from shelfcast.workbench.demo import COMPANY
from shelfcast.workspace.workspace import Workspace

DEFAULT_PORT = 8765
_PORTS_TRIED = 20  # from the default, so that several workspaces can be open at once
TOKEN_FILE = f"{WORK}-token"


def serve(
    folder: Path,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    url: str | None = None,
    browser: bool = True,
    demo: bool = False,
    say: Callable[[str], None] = print,
) -> None:
    """Serve until the process is told to stop. A folder that is no workspace yet is made one."""
    url = url and _origin(url)
    shared = url is not None or not is_loopback(host)
    if shared and not (enclosing_workspace(folder) and Workspace(folder).users.all()):
        raise InputError(
            "Other people could reach this workbench, so it needs accounts, and has none. Add one with "
            f"`shelfcast users add NAME {flag('role')} approver {flag('workspace')} {folder}`."
        )
    with _listening(host, port) as listener:
        workspace = _demo_workspace(folder) if demo else _opened(folder)
        token, port = None if shared else _token(workspace), listener.getsockname()[1]
        bench = Bench(workspace)
        app = create_app(bench, Access(workspace.sessions, host, port, url, token, workspace.author))
        # The access log is off because the link's token would be in it.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=3,
        )
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        link = f"{url or f'http://{name}:{port}'}/{f'?token={token}' if token else ''}"
        if demo and not workspace.runs.latest("track"):
            bench.jobs.start("demo", bench.inputs.version(), author=workspace.author)
        bench.latest()
        say(f"The workbench for {workspace.folder} is at\n\n    {link}\n\nPress Ctrl+C to stop it.")
        if shared and not (url or "").startswith("https:"):
            say(
                f"Passwords reach it unencrypted. Put it behind HTTPS, and give its address as {flag('url')}."
            )
        if browser:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def _origin(url: str) -> str:
    """
    >>> _origin("https://Plan.example.com/")
    'https://plan.example.com'
    """
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.username:
        raise InputError(
            f"{flag('url')} is {url!r}. Give an address with no path, such as https://plan.example.com."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _listening(host: str, port: int | None) -> socket.socket:
    """A socket that already takes connections, so that the link works as soon as it is printed."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for each in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]:
        try:
            listener = socket.create_server((host, each), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot listen on {host}, port {each}: {error.strerror}.") from None
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # small answers must not wait
            return listener
    raise InputError(f"Port {port or DEFAULT_PORT} is in use. Choose another with {flag('port')}.")


def _opened(folder: Path) -> Workspace:
    return Workspace(folder) if folder.exists() and enclosing_workspace(folder) else Workspace.init(folder)


def _demo_workspace(folder: Path) -> Workspace:
    if not folder.exists() or not any(folder.iterdir()):
        Workspace.init(folder).settings.update({"company": COMPANY}, "workspace")
    if (
        enclosing_workspace(folder) == folder
        and (shop := Workspace(folder)).settings.options().company == COMPANY
    ):
        return shop
    raise InputError(
        f"{folder} holds other files, which the demo must not touch. Name a new or empty folder."
    )


def _token(workspace: Workspace) -> str:
    """It is kept, readable by this user alone, so that open pages and bookmarks outlive a restart."""
    path = workspace.folder / TOKEN_FILE
    try:
        if len(token := path.read_text("ascii").strip()) >= 32:
            return token
    except PermissionError:  # another user's
        return secrets.token_urlsafe(32)
    except (FileNotFoundError, UnicodeError):
        pass
    path.unlink(missing_ok=True)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token := secrets.token_urlsafe(32))
    return token

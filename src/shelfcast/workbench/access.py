"""Who is asking, and whether the request comes from our own pages. Every request passes through `Guard`."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shelfcast.core.option_names import flag
from shelfcast.workbench.pages import login_page
from shelfcast.workspace.sessions import SESSION_DAYS, Sessions
from shelfcast.workspace.users import Role

MAX_BODY = 16 * 2**20  # of any request but an upload: an edit of 100,000 lines fits
MAX_LOGIN_BODY = 2**13
# The health check, the login, and the files that the login page is styled with.
OPEN_PATHS = (
    "/healthz",
    "/login",
    "/api/login",
    "/shared/shelfcast.css",
    "/static/frame.css",
    "/static/icon.svg",
)
_SAFE_METHODS = ("GET", "HEAD")
# Plotly adds an empty style element and fills it through the CSSOM. This is the hash of no text.
_EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY}; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class Visitor:
    name: str
    role: Role


def is_loopback(host: str) -> bool:
    """
    >>> is_loopback("localhost"), is_loopback("::1"), is_loopback("0.0.0.0"), is_loopback("localhost.example")
    (True, True, False, False)
    """
    return host.lower() == "localhost" or ((address := _as_address(host)) is not None and address.is_loopback)


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@dataclass(frozen=True)
class Access:
    """With a ``token``, whoever holds it acts as the ``owner``. Without one, people sign in to accounts.

    ``host`` and ``port`` are where the server listens, and ``url`` is where people reach it through a proxy.
    """

    sessions: Sessions
    host: str
    port: int
    url: str | None = None
    token: str | None = None
    owner: str = ""

    @property
    def cookie(self) -> str:
        """Browsers share cookies between the ports of a host, so each workbench names its own."""
        return f"shelfcast_{self.port}"

    @cached_property
    def _names(self) -> set[str]:
        own = socket.gethostname()
        machine = () if is_loopback(self.host) else (own, f"{own}.local")
        return {
            name.lower()
            for name in ("localhost", self.host, urlsplit(self.url or "").hostname, *machine)
            if name
        }

    def serves(self, host_header: str) -> bool:
        """A foreign name could have been pointed at this machine by another site. A bare address cannot."""
        try:
            host = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        by_address = _as_address(host) is not None and (is_loopback(host) or not is_loopback(self.host))
        return "@" not in host_header and (host in self._names or by_address)

    def visitor(self, key: str) -> Visitor | None:
        if self.token is not None:
            return (
                Visitor(self.owner, "approver")
                if secrets.compare_digest(key.encode(), self.token.encode())
                else None
            )
        user = self.sessions.user(key) if key else None
        return Visitor(user.name, user.role) if user else None

    def key_of(self, request: Request) -> str:
        return _bearer(request) or request.cookies.get(self.cookie, "")

    def remember(self, response: Response, key: str) -> Response:
        secure = (self.url or "").startswith("https:")
        response.set_cookie(
            self.cookie, key, SESSION_DAYS * 86_400, httponly=True, samesite="lax", secure=secure
        )
        return response


def _bearer(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def refusal(status: int, message: str, **more: object) -> JSONResponse:
    return JSONResponse({"error": message, **more}, status)


class Guard:
    """Refuses foreign hosts, other sites' requests, strangers and oversized bodies, before any route runs."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # there are no web sockets, so this is the start or the end of the server
            await self.app(scope, receive, send)
            return

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "private, no-cache" if "etag" in headers else "no-store")
            await send(message)

        request = Request(scope)
        if answer := self._foreign(request) or await self._stranger(request):
            await answer(scope, receive, with_headers)
            return
        if scope["method"] != "PUT":  # an upload goes to disk, under a limit of its own
            receive = _limited(receive, MAX_LOGIN_BODY if scope["path"] in OPEN_PATHS else MAX_BODY)
        await self.app(scope, receive, with_headers)

    def _foreign(self, request: Request) -> Response | None:
        headers, path, reading = request.headers, request.scope["path"], request.method in _SAFE_METHODS
        if not self.access.serves(host := headers.get("host", "")):
            return refusal(
                400, f"The workbench is not served under this name. Start it with {flag('url')} to add one."
            )
        if reading and not path.startswith("/api/"):
            return None  # a link from elsewhere may open the page
        ours = (f"http://{host}", f"https://{host}", self.access.url)
        if (
            headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
            or headers.get("origin", ours[0]) not in ours
        ):
            return refusal(403, "Requests from other sites are refused.")
        by_cookie = self.access.cookie in request.cookies and not _bearer(request)
        if not reading and by_cookie and path not in OPEN_PATHS and "x-requested-with" not in headers:
            return refusal(403, "Send the header X-Requested-With, or the token as Authorization: Bearer.")
        return None

    async def _stranger(self, request: Request) -> Response | None:
        access, path = self.access, request.scope["path"]
        if path in OPEN_PATHS:
            return None
        # The link's token becomes a cookie, and leaves the address bar.
        if path == "/" and access.token and access.visitor(key := request.query_params.get("token", "")):
            return access.remember(RedirectResponse("/", 303), key)
        request.state.visitor = visitor = await run_in_threadpool(access.visitor, access.key_of(request))
        if visitor:
            return None
        if path == "/" and not access.token:
            return RedirectResponse("/login", 303)
        if path == "/":
            return login_page(accounts=False, status=401)
        return refusal(401, "Sign in first, or send the token as Authorization: Bearer.")


def _limited(receive: Receive, most: int) -> Receive:
    seen = 0

    async def counting() -> Message:
        nonlocal seen
        message = await receive()
        if (seen := seen + len(message.get("body", b""))) > most:
            raise HTTPException(413, f"The request is over the limit of {most:,} bytes.")
        return message

    return counting

import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from starlette.testclient import TestClient

from shelfcast import Workspace
from shelfcast.reporting import documents
from shelfcast.workbench.access import Access
from shelfcast.workbench.app import create_app
from shelfcast.workbench.bench import Bench
from tests.workbench.browsers import PATIENCE
from tests.workbench.shops import planned

TOKEN = "the-token-of-these-tests"


@pytest.fixture(scope="session")
def _planned(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:  # The report has its own tests.
        patch.setattr(documents, "write_report", lambda _, path: path.touch())
        planned(folder := tmp_path_factory.mktemp("planned"))
    return folder


@pytest.fixture
def shop(_planned, tmp_path):
    return Workspace(shutil.copytree(_planned, tmp_path / "shop"), author="ann")


class Client(TestClient):
    """`read` and `write` give the JSON of an answer, which must have the ``status``."""

    def read(self, path, status=200, **params):
        answer = self.get(f"/api/{path}", params=params)
        assert answer.status_code == status, answer.text
        return answer.json()

    def write(self, path, status=200, **body):
        answer = self.post(f"/api/{path}", json=body)
        assert answer.status_code == status, answer.text
        return answer.json()

    def line(self, sku, store="Milan"):
        return self.read("item", where=[f"store={store}", f"sku={sku}"])["line"]


@pytest.fixture(scope="session")
def connect():
    """Starts the application on a workspace, without a socket."""

    @contextmanager
    def started(shop, host="127.0.0.1", url=None, token=TOKEN):
        app = create_app(bench := Bench(shop), Access(shop.sessions, host, 8765, url, token, "ann"))
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with Client(app, url or "http://127.0.0.1:8765", headers=headers, follow_redirects=False) as client:
            client.bench = bench
            yield client

    return started


@pytest.fixture
def api(connect, shop):
    with connect(shop) as client:
        yield client


@pytest.fixture(scope="session")
def listen():
    """Serves a workspace on a free port of the loopback, and gives the link."""

    @contextmanager
    def serving(shop, token=TOKEN):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            port = listener.getsockname()[1]
            app = create_app(Bench(shop), Access(shop.sessions, "127.0.0.1", port, None, token, "ann"))
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            try:
                yield f"http://127.0.0.1:{port}/" + (f"?token={token}" if token else "")
            finally:
                server.should_exit = True
                thread.join()

    return serving


@pytest.fixture(scope="session")
def watched():
    """Fails on a console error or a request to another host. ``page.allowed`` names expected refusals."""

    @contextmanager
    def watching(page):
        faults, page.allowed = [], []
        listeners = {
            "console": lambda message: message.type == "error" and faults.append(message.text),
            "pageerror": lambda error: faults.append(str(error)),
            "request": lambda request: (
                request.url.startswith("http://127.0.0.1:") or faults.append(request.url)
            ),
            "dialog": lambda dialog: faults.append(dialog.message),
        }
        page.set_default_timeout(1000 * PATIENCE)
        for pair in listeners.items():
            page.on(*pair)
        yield page
        for pair in listeners.items():
            page.remove_listener(*pair)
        assert [fault for fault in faults if not any(text in fault for text in page.allowed)] == []

    return watching

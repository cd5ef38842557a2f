import io
import sys

import pytest

from benchmarks.workbench import client_for, served
from shelfcast.cli import main
from shelfcast.workbench.accounts import Logins


@pytest.fixture
def command(capsys, monkeypatch):
    def call(*words, status=0, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert ended.value.code == status, printed
        return printed

    return call


def test_serve_makes_an_empty_folder_a_workspace_and_prints_a_link_that_works(tmp_path, command):
    with served(tmp_path / "new") as (link, server), client_for(link) as api:
        assert api.get("state").json()["run"] is None
        assert [each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"] == [
            "127.0.0.1"
        ]
        assert "in use" in command("serve", tmp_path / "new", "--port", api.base_url.port, status=2)
    (token,) = (tmp_path / "new").glob(".*token")
    assert link.endswith(token.read_text())
    assert token.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("reach", [("--host", "0.0.0.0"), ("--url", "https://plan.shop.test")])
def test_a_workbench_that_others_could_reach_does_not_start_without_accounts(
    tmp_path, command, reach, monkeypatch
):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It began to listen."))
    assert "users add" in command("serve", tmp_path, *reach, status=2)
    assert list(tmp_path.iterdir()) == []


def test_the_demo_leaves_a_real_workspace_alone(shop, command):
    before = shop.revision
    assert "must not touch" in command("serve", shop.folder, "--demo", "--port", 0, status=2)
    assert shop.revision == before


def test_accounts_are_added_changed_and_removed(shop, command):
    here = "--workspace", shop.folder
    assert "10 to" in command("users", "add", "eve", *here, typed="short\n", status=2)
    command("users", "add", "eve", *here, typed="a long password\n")
    assert "already" in command("users", "add", "eve", *here, typed="another password\n", status=2)
    command("users", "role", "eve", "approver", *here)
    assert Logins(shop.users).check("eve", "a long password", "").role == "approver"
    command("users", "remove", "eve", *here)
    assert "no accounts" in command("users", "list", *here)

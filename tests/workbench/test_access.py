import re

import pytest
from argon2 import PasswordHasher

from benchmarks.pages import ROOT
from shelfcast.workbench import access, accounts
from shelfcast.workspace.users import ROLES, User

PASSWORD = "correct horse battery"
PROXY = "https://plan.shop.test"


@pytest.fixture
def team(connect, shop, monkeypatch):
    """A workbench behind a proxy, with an account named after each role. Its hashes are cheap ones."""
    monkeypatch.setattr(accounts, "_HASHER", PasswordHasher(time_cost=1, memory_cost=64))
    accounts._decoy.cache_clear()
    for role in ROLES:
        shop.users.save(User(role, role, accounts.hashed(PASSWORD)))
    with connect(shop, url=PROXY, token=None) as client:
        yield client


def signed_in(client, name):
    client.headers["Authorization"] = f"Bearer {client.write('login', name=name, password=PASSWORD)['token']}"
    return client


def every_route(client):
    paths = client.read("openapi.json")["paths"]
    return [(method.upper(), re.sub(r"{\w+}", "x", path)) for path in paths for method in paths[path]]


def test_without_the_token_only_the_health_check_and_the_login_answer(api):
    routes = [
        *every_route(api),
        *(("GET", p) for p in ("/", "/api/openapi.json", "/static/js/main.js", "/plotly.js")),
    ]
    for wrong in ("", "Bearer wrong"):
        api.headers["Authorization"] = wrong
        assert {path for method, path in routes if api.request(method, path).status_code != 401} == {
            "/api/login"
        }
    assert len(routes) > 45
    assert api.get("/healthz").json() == {"status": "ok"}
    assert api.get("/?token=wrong").status_code == 401
    api.write("login", 401, name="ann", password="")


def test_the_link_turns_its_token_into_a_cookie_that_scripts_cannot_read(api):
    token = api.headers.pop("Authorization").split()[1]
    answer = api.get(f"/?token={token}")
    assert (answer.status_code, answer.headers["location"]) == (303, "/")
    assert "httponly" in answer.headers["set-cookie"].lower()
    page = api.get("/")
    assert page.status_code == 200
    assert "unsafe" not in page.headers["content-security-policy"]
    assert api.read("state")["user"]["name"] == "ann"


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"X-Requested-With": "x", "Origin": "https://other.test"},
        {"X-Requested-With": "x", "Origin": "http://127.0.0.1:9000"},
        {"X-Requested-With": "x", "Origin": "null"},
        {"X-Requested-With": "x", "Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_sites_request_changes_nothing_though_it_carries_the_cookie(api, shop, headers):
    api.get(f"/?token={api.headers.pop('Authorization').split()[1]}")
    body = {"screen": "buy", "name": "x", "query": ""}
    assert api.post("/api/filters", json=body, headers=headers).status_code == 403
    assert shop.filters.on("buy") == {}
    ours = {"X-Requested-With": "x", "Origin": "http://127.0.0.1:8765", "Sec-Fetch-Site": "same-origin"}
    assert api.post("/api/filters", json=body, headers=ours).status_code == 200


def test_a_foreign_host_header_is_refused(api):
    hosts = [
        "localhost:8765",
        "[::1]:8765",
        "other.test",
        "127.0.0.1.other.test",
        "other.test@localhost",
        "[",
        "",
    ]
    assert [api.get("/healthz", headers={"Host": host}).status_code for host in hosts] == [200] * 2 + [
        400
    ] * 5


def test_an_oversized_request_is_refused(api, monkeypatch):
    monkeypatch.setattr(access, "MAX_BODY", 100)
    assert "over the limit" in api.write("filters", 413, screen="buy", name="x", query="y" * 100)["error"]


def test_each_role_can_do_its_own_work_and_no_more(team):
    routes = [route for route in every_route(signed_in(team, "viewer")) if route[1] != "/api/logout"]
    changing = {path for method, path in routes if method != "GET"}

    def refused(role):
        signed_in(team, role)  # Without a body, a request that is let in fails and changes nothing.
        return {path for method, path in routes if team.request(method, path).status_code == 403}

    assert changing - refused("viewer") == {
        "/api/login",
        "/api/filters",
        "/api/item/preview",
        "/api/markdowns/preview",
    }
    approvals = "orders orders/approve orders/cancel order/edits transfers/approve markdowns/approve"
    assert refused("planner") == {f"/api/{path}" for path in approvals.split()}
    assert refused("approver") == set()


def test_the_form_signs_in_with_a_secure_cookie_and_signing_out_ends_the_session(team, shop):
    assert team.get("/").headers["location"] == "/login"
    wrong = team.post("/login", data={"name": "<b>", "password": PASSWORD})
    assert wrong.status_code == 401
    assert "<b>" not in wrong.text
    answer = team.post("/login", data={"name": "planner", "password": PASSWORD}, headers={"Origin": PROXY})
    assert "secure" in answer.headers["set-cookie"].lower()
    key = team.cookies["shelfcast_8765"]
    assert team.read("state")["user"] == {"name": "planner", "roles": ["viewer", "planner"]}
    stored = (shop.folder / "shelfcast.db").read_bytes()
    assert key.encode() not in stored
    assert PASSWORD.encode() not in stored
    team.headers["Authorization"] = f"Bearer {key}"
    team.write("logout")
    team.read("state", 401)


def test_a_session_follows_its_accounts_role_password_and_removal(team, shop):
    user = shop.users.named("approver")
    signed_in(team, "approver")
    shop.users.save(User("approver", "viewer", user.password_hash))
    assert team.read("state")["user"]["roles"] == ["viewer"]
    shop.users.save(User("approver", "viewer", accounts.hashed(PASSWORD)))
    team.read("state", 401)
    signed_in(team, "approver")
    shop.users.remove("approver")
    shop.users.save(user)
    team.read("state", 401)


def test_five_wrong_passwords_lock_that_name_for_a_while(team, monkeypatch):
    for _ in range(5):
        team.write("login", 401, name="planner", password="a wrong guess")
    team.write("login", 429, name="planner", password=PASSWORD)
    signed_in(team, "viewer")
    monkeypatch.setattr(accounts, "LOCK_SECONDS", 0)
    assert signed_in(team, "planner").read("state")["user"]["name"] == "planner"


def test_the_manual_lists_every_route(api):
    paths = api.read("openapi.json")["paths"]
    routes = {f"{method.upper()} {path.removeprefix('/api')}" for path in paths for method in paths[path]}
    manual = (ROOT / "docs" / "workbench.md").read_text("utf-8")
    assert set(re.findall(r"`((?:GET|POST|PUT|DELETE) /(?!api)\S+)`", manual)) == routes

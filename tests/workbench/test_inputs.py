import time

import pytest

from shelfcast.workbench import inputs


def ended(api):
    while (job := api.read("job"))["state"] == "running":
        time.sleep(0.2)
    return job


def put(api, kind, name, content):
    return api.put(f"/api/inputs/{kind}", params={"name": name}, content=content)


@pytest.mark.parametrize(
    "name", ["../../up.csv", "..\\up.CSV", "/tmp/up.csv", "a*#b[1].csv", ".csv", "销售 10月.xlsx"]
)
def test_an_upload_stays_in_the_workspace_whatever_its_name(api, shop, name):
    assert put(api, "sales", name, b"sku,date,sales").status_code == 200
    (stored,) = (shop.folder / "uploads").glob("*/*")
    assert shop.folder / shop.settings.inputs()["sales"] == stored
    assert stored.read_bytes() == b"sku,date,sales"
    assert not set(stored.name) & set("*#[\\")


def test_an_upload_of_another_kind_or_over_the_limit_leaves_nothing(api, shop, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_UPLOAD", 10)
    assert put(api, "sales", "run.py", b"x").status_code == 400
    assert put(api, "config", "x.csv", b"x").status_code == 400
    assert put(api, "sales", "x.csv", b"x" * 11).status_code == 413
    assert put(api, "sales", "x.csv", iter([b"x" * 6] * 2)).status_code == 413  # with no stated length
    assert list(shop.folder.glob("uploads/*")) == []
    assert shop.settings.inputs()["sales"] == "sales.csv"


def test_the_browser_cannot_name_a_path_an_address_or_a_model(api, shop):
    before = shop.settings.path.read_text()
    for name in (
        "sales",
        "calendar",
        "profiles",
        "out",
        "load_model",
        "to_database",
        "cluster",
        "model",
        "workspace",
    ):
        assert "cannot be set" in api.write("inputs/options", 400, **{name: "elsewhere"})["error"]
    api.write("inputs/options", 400, service_level=95)
    assert shop.settings.path.read_text() == before
    assert api.write("inputs/options", service_level=0.9)["options"] == {"service_level": 0.9}


def test_a_database_source_is_refreshed_and_never_shown_or_replaced(api, shop):
    shop.settings.update({"sales": "sqlite:///secret-name.db#sales"})
    described = api.get("/api/inputs")
    assert described.json()["files"][0]["database"]
    assert "secret-name" not in described.text
    assert put(api, "sales", "x.csv", b"x").status_code == 400


def test_a_cancelled_or_failed_run_leaves_the_last_plan(api):
    before = api.read("state")["run"]["id"]
    api.write("jobs/run")
    api.write("jobs/check", 409)
    assert api.delete("/api/job").json()["state"] == "cancelled"
    put(api, "sales", "sales.csv", b"<html>Please sign in</html>")
    api.write("jobs/run")
    assert "not a table" in ended(api)["error"]
    assert api.read("state")["run"]["id"] == before
    assert api.read("lines")["total"] == 144

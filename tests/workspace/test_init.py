import tomllib

from shelfcast import Workspace


def test_a_new_workspace_names_the_incoming_file_so_that_its_orders_are_not_bought_again(tmp_path):
    names = ("sales", "stock", "items", "plan", "incoming", "suppliers")
    for name in names:
        (tmp_path / f"{name}.csv").touch()
    Workspace.init(tmp_path)
    settings = tomllib.loads((tmp_path / "shelfcast.toml").read_text("utf-8"))
    assert [settings[name] for name in names] == [f"{name}.csv" for name in names]

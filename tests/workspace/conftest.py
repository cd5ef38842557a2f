import shutil

import pytest

from shelfcast import Workspace
from shelfcast.cli import main
from shelfcast.reporting import documents
from tests.workspace.shops import new_shop, run


@pytest.fixture(autouse=True)
def _in_an_empty_folder_and_without_the_report(tmp_path, monkeypatch, request):
    """The report and the workbook are most of a tiny run's time. Tests that read a workbook are named so."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(documents, "write_report", lambda _, path: path.touch())
    if "workbook" not in request.node.name:
        monkeypatch.setattr(documents, "write_workbook", lambda _, path: path.touch())


@pytest.fixture(scope="session")
def _first_run(tmp_path_factory):
    run(shop := new_shop(tmp_path_factory.mktemp("first")))
    return shop.folder


@pytest.fixture
def shop(_first_run, tmp_path):
    """A workspace in the current folder, whose first run proposes 10, 20, 30 and 40 units."""
    return Workspace(shutil.copytree(_first_run, tmp_path, dirs_exist_ok=True), author="ann")


@pytest.fixture(params=["sqlite", "postgresql"])
def either(request, shop):
    """The same on each kind of database."""
    if request.param == "sqlite":
        return shop
    return Workspace.init(shop.folder, database=request.getfixturevalue("postgresql"), author="ann")


@pytest.fixture
def command(capsys):
    def call(*words, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert ended.value.code == status, printed
        return printed

    return call

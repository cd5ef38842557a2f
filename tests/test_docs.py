"""The manual is true of the product: its examples run, and its links, commands and tables lead somewhere."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

import shelfcast
from benchmarks.pages import PAGES, ROOT, marked
from shelfcast.api.resolving import resolve
from shelfcast.cli import WORKSPACE_COMMANDS, main
from shelfcast.core.option_names import flag
from shelfcast.datasets.shop import generate_shop
from shelfcast.stages.model_choice import choose_model
from shelfcast.storage.table_files import write_table

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    """Each block's code, moved down to its own line of the page so that a traceback points there."""
    text = page.read_text("utf-8")
    found = (block for block in _BLOCK.finditer(text) if block[1] in languages)
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in found]


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_with(*languages):
    pages = [page for page in PAGES if not languages or blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    for name, table in generate_shop().items():
        write_table(table, folder / f"{name}.csv")
    return folder


@pages_with("python")
def test_a_pages_python_runs_from_top_to_bottom(page, demo_files, tmp_path, monkeypatch):
    shutil.copytree(demo_files, tmp_path / "shelfcast-demo")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), names)


@pages_with("sh", "bash")
def test_a_pages_commands_have_real_verbs_options_and_models(page, capsys):
    script = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|&& )shelfcast ([a-z][^&\n]*)", script, re.MULTILINE):
        verb, *words = shlex.split(line, comments=True)
        if verb == "models":
            continue
        if verb in WORKSPACE_COMMANDS:
            group = words[:1] if verb in ("po", "decide", "show", "users") else []
            with pytest.raises(SystemExit, match="0"):
                main([verb, *group, "--help"])
            assert {word for word in words if word.startswith("--")} <= set(
                capsys.readouterr().out.split()
            ), line
            continue
        flags = {"--help", *map(flag, getattr(shelfcast, verb).settings.model_fields)}
        typed = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert {word for word in typed - flags if word.replace("--no-", "--") not in flags} == set(), line
        for before, word in pairwise(words):
            if before == "--model":
                choose_model(word)


@pages_with("toml")
def test_a_pages_settings_are_accepted(page, tmp_path):
    for code in blocks(page, "toml"):
        (path := tmp_path / "shelfcast.toml").write_text(code, "utf-8")
        given = {"config": path, "sales": "sales.csv", "stock": "stock.csv"}
        assert resolve(shelfcast.order.settings, "order", given).config


@pages_with()
def test_a_pages_links_and_benchmarks_exist(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for name, _ in marked(page.read_text("utf-8")):
        assert "def tables(" in Path(ROOT, "benchmarks", f"{name}.py").read_text("utf-8")


def test_the_architecture_page_names_files_that_exist():
    source = Path(shelfcast.__file__).parent
    paths = re.findall(r"`(\w+/[\w/.]*)`", prose(ROOT / "docs/architecture.md"))
    assert len(paths) > 30
    assert [path for path in paths if not ((source / path).exists() or (ROOT / path).exists())] == []

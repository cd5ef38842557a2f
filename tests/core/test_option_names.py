import re
from pathlib import Path

import pytest

import shelfcast
from shelfcast.core import compiled
from shelfcast.core.option_names import option, options_as_flags

SOURCE = Path(shelfcast.__file__).parent
# The mapping itself, and the commands.
LINES = [
    (f"{path.relative_to(SOURCE)}:{number}", line)
    for path in SOURCE.rglob("*.py")
    if path.parent.name != "cli" and path.name not in ("option_names.py", "__main__.py")
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
]


def test_no_layer_under_the_command_spells_a_flag():
    spelt = [place for place, line in LINES if re.search(r"(?<![\w-])--[a-z{]", line)]
    assert not spelt, "Name the option with shelfcast.core.option_names.option."


@pytest.mark.parametrize(
    ("name", "value", "keyword", "flag"),
    [
        ("last_run", None, "`last_run`", "--last-run"),
        ("id", ["店", "sku"], 'id=["店", "sku"]', "--id 店,sku"),
        ("target", "Units sold", 'target="Units sold"', '--target "Units sold"'),
        ("budget", 1500.0, "budget=1500", "--budget 1500"),
        ("horizon", 0, "horizon=0", "--horizon 0"),
        ("cumulative", True, "cumulative=True", "--cumulative"),
    ],
)
def test_an_option_is_named_as_its_user_would_type_it_in_any_thread(name, value, keyword, flag, monkeypatch):
    monkeypatch.setattr(compiled, "cores", lambda: 2)
    with options_as_flags():
        assert compiled.in_threads(lambda _: option(name, value), [1, 2]) == [flag, flag]
    assert option(name, value) == keyword

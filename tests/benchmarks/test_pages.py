import polars as pl

from benchmarks.pages import markdown, marked, with_tables

PAGE = """Text.

<!-- benchmark scale: time -->
| old |
|---|
| 1 |

<!-- benchmark sweep: time -->
| kept |
|---|

<!-- benchmark scale: memory -->

More text.
"""


def test_only_the_measured_tables_of_one_benchmark_are_rewritten():
    tables = {"time": pl.DataFrame({"cpu_seconds": [1.5]}), "memory": pl.DataFrame({"gb": [2]})}
    new = with_tables(PAGE, "scale", tables)
    expected = PAGE.replace("| old |\n|---|\n| 1 |", "| cpu seconds |\n| ---: |\n| 1.50 |")
    assert new == expected.replace("memory -->\n", "memory -->\n| gb |\n| ---: |\n| 2 |\n")
    assert with_tables(new, "scale", tables) == new
    assert with_tables(PAGE, "scale", {}) == PAGE
    assert marked(new) == [("scale", "time"), ("sweep", "time"), ("scale", "memory")]


def test_numbers_keep_three_digits_or_all_their_whole_ones():
    table = pl.DataFrame({"x": [0.04321, 99.97, 12345.6, 0.0, None]})
    assert markdown(table).split("\n")[2:-1] == ["| 0.0432 |", "| 100 |", "| 12,346 |", "| 0 |", "|  |"]

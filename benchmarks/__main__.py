"""Run benchmarks, and rewrite their tables in the docs.

    python -m benchmarks DATA_FOLDER [NAME ...]

A benchmark is a module here with ``tables(data) -> dict[str, DataFrame]``. A page shows one of those tables
under the line ``<!-- benchmark NAME: TABLE -->``. With no name, every benchmark that a page shows is run.
"""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.pages import PAGES, markdown, marked, with_tables


def main() -> None:
    shown = sorted({name for page in PAGES for name, _ in marked(page.read_text("utf-8"))})
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(shown))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(shown):
        parser.error(f"no page shows {', '.join(sorted(unknown))}. Choose from: {', '.join(shown)}")
    for name in arguments.names or shown:
        tables = import_module(f"benchmarks.{name}").tables(arguments.data)
        for title, table in tables.items():
            print(f"{name}: {title}\n{markdown(table)}", flush=True)
        for page in PAGES:
            text = page.read_text("utf-8")
            if (new := with_tables(text, name, tables)) != text:
                page.write_text(new, "utf-8")
                print(f"Rewrote {page}")


if __name__ == "__main__":
    main()

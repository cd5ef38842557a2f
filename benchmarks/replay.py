"""What the command's orders cost against a weeks-of-cover rule, by the script in ``bench`` beside the data.

python -m benchmarks.replay DATA_FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

import polars as pl

from benchmarks.pages import markdown


def tables(data: Path) -> dict[str, pl.DataFrame]:
    command = [sys.executable, str(data.parent / "bench" / "replay.py")]
    return {"cost": costs(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)}


def costs(printed: str) -> pl.DataFrame:
    found = re.findall(r"(\S+): cover rule (\d+), shelfcast (\d+)", printed)
    rows = [(start, int(rule), int(ours), int(ours) / int(rule)) for start, rule, ours in found]
    rows.append(("all", None, None, float(printed.split()[-1])))
    return pl.DataFrame(rows, ["start", "cover rule", "shelfcast", "ratio"], orient="row")


if __name__ == "__main__":
    print(markdown(tables(Path(sys.argv[1]).resolve())["cost"]))

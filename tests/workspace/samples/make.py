"""Write the sample of today's workspace format: python -m tests.workspace.samples.make

Run it when a migration is added. The sample of a released format never changes. Its shop is generated, and
its runs are without their reports and stored stages, which have samples of their own.
"""

import tempfile
import zipfile
from pathlib import Path

from shelfcast import Decision, LineEdit
from shelfcast.workspace.schema import FORMAT
from shelfcast.workspace.users import User
from tests.workspace.shops import day, line_of, new_shop, run, stock

KEPT = (".toml", ".db", ".csv", ".parquet", "run.json", "frames.json")


def fill(shop):
    """Put a row in every table."""
    run(shop, stock=stock((0, 40, 60, 80)))
    shop.orders.approve()
    shop.orders.send(1, date=day(1))
    shop.orders.receive(1, {line_of(shop, "7"): 15}, date=day(5))
    shop.decisions.save(
        Decision.override({"sku": "A"}, percent=50, reason="a campaign"),
        Decision.correction({"sku": "7"}, first=day(-14), remove=8),
        Decision.setting({"supplier": "Brio"}, pack_size=7),
        Decision.promotion({"sku": "=B"}, first=day(7), last=day(13), uplift="+25%"),
        Decision.override(percent=-90),
    )
    shop.decisions.undo(5)
    shop.users.save(User("buyer", "approver", "not a real hash"))
    shop.sessions.begin("buyer")
    shop.filters.save("buy", "To review", "view=review")
    run(shop, 1, stock=stock((0, 0, 0, 0)))
    shop.proposals.edit([LineEdit(line_of(shop, "A"), 77, reason="a fair")])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(shop := new_shop(folder).acting_as("buyer"))
        target = Path(__file__).with_name(f"workspace-{FORMAT}.zip")
        with (
            zipfile.ZipFile(shop.backup()) as whole,
            zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as kept,
        ):
            for name in (name for name in whole.namelist() if name.endswith(KEPT)):
                kept.writestr(name, whole.read(name).replace(f"{shop.folder}/".encode(), b""))

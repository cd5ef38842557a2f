"""The `demo` verb."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from shelfcast.api.order import order
from shelfcast.api.settings import Settings
from shelfcast.api.verb import verb
from shelfcast.core.errors import Notice
from shelfcast.datasets.shop import AHEAD, generate_shop
from shelfcast.ensembles.auto import Effort
from shelfcast.results.run import Run
from shelfcast.stages.model_choice import SEEDS, choose_model
from shelfcast.storage.atomic_folder import publish
from shelfcast.storage.table_files import write_table


class DemoSettings(Settings):
    model: str = Field(default="auto", description="A name from `shelfcast models`.")
    effort: Effort | None = Field(
        default=None, description="The default model's effort. Default: fast, so that a first run is short."
    )
    seed: int = Field(default=0, ge=0, lt=SEEDS, description="Another seed makes another shop.")


@verb(DemoSettings)
def demo(settings: DemoSettings) -> Run:
    """Generate a fashion and homeware shop, then forecast and order for it.

    Its input files are left beside the results, as templates to copy.

    >>> demo(model="mean").to_frame("orders").columns[:3]
    ['store', 'sku', 'order']
    """
    model = choose_model(
        settings.model, effort=settings.effort or ("fast" if settings.model == "auto" else None)
    )
    shop: dict[str, Any] = generate_shop(settings.seed)
    message = "This shop is generated."
    if settings.out is not None:
        files = {f"{name}.csv": partial(write_table, table) for name, table in shop.items()}
        shop = {name: Path(settings.out, f"{name}.csv") for name in shop}
        publish(Path(settings.out), files, "demo.json", {"seed": settings.seed}, inputs=shop.values())
        message += f" Copy its input files as templates: {', '.join(files)}."
    run = order(**shop, horizon=AHEAD, model=model, seed=settings.seed, by=["category"])
    return replace(run, notices=(Notice("demo", message), *run.notices))

"""The models, and what a model of your own is made from.

The names load from `shelfcast.catalogue` on first use, as it lists the ensembles, which stand on the models.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shelfcast.catalogue import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # Python asks here before it imports a subpackage, which must not load the catalogue.
        if name in ("fit_ridges", "named", "__all__") or name[0].isupper():
            return getattr(import_module("shelfcast.catalogue"), name)
        raise AttributeError(f"module 'shelfcast.models' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")

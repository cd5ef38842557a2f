"""The filters that each user has named on the workbench's screens."""

from dataclasses import dataclass

import sqlalchemy as sa

from shelfcast.workspace.schema import saved_filters
from shelfcast.workspace.store import Store


@dataclass(frozen=True)
class SavedFilters:
    """Those of the workspace's author."""

    store: Store

    def on(self, screen: str) -> dict[str, str]:
        """Each filter's query, by its name."""
        with self.store.reading() as db:
            rows = db.rows(saved_filters.select().where(self._own(screen)).order_by("name"))
        return {row.name: row.query for row in rows}

    def save(self, screen: str, name: str, query: str | None) -> None:
        """Add or replace a filter. None removes it."""
        with self.store.writing() as db:
            db.execute(saved_filters.delete().where(self._own(screen), saved_filters.c.name == name))
            if query is not None:
                db.execute(
                    saved_filters.insert().values(author=db.author, screen=screen, name=name, query=query)
                )

    def _own(self, screen: str) -> sa.ColumnElement[bool]:
        return (saved_filters.c.author == self.store.author) & (saved_filters.c.screen == screen)

"""Who is signed in to the workbench. Only a digest of each key is kept, so a backup lets nobody in."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from shelfcast.workspace.schema import sessions, users
from shelfcast.workspace.store import Store
from shelfcast.workspace.users import User

SESSION_DAYS = 14  # a weekly planner signs in every other week


@dataclass(frozen=True)
class Sessions:
    store: Store

    def begin(self, name: str) -> str:
        """A new key for this user."""
        key = secrets.token_urlsafe(32)
        with self.store.writing() as db:
            db.execute(sessions.delete().where(sessions.c.expires < db.now))
            expires = db.now + timedelta(SESSION_DAYS)
            db.execute(sessions.insert().values(digest=_digest(key), name=name, expires=expires))
        return key

    def user(self, key: str) -> User | None:
        valid = sessions.c.digest == _digest(key), sessions.c.expires > datetime.now(UTC)
        query = sa.select(users).join(sessions, sessions.c.name == users.c.name).where(*valid)
        with self.store.reading() as db:
            return User(row.name, row.role, row.password_hash) if (row := db.one(query)) else None

    def end(self, key: str) -> None:
        with self.store.writing() as db:
            db.execute(sessions.delete().where(sessions.c.digest == _digest(key)))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()

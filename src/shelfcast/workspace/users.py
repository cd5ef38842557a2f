"""The accounts of the workbench. Hashing and checking passwords is its job."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from shelfcast.core.errors import InputError
from shelfcast.core.text import listed
from shelfcast.workspace.schema import sessions, users
from shelfcast.workspace.store import Store

Role = Literal["viewer", "planner", "approver"]
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    password_hash: str = field(repr=False)


@dataclass(frozen=True)
class Users:
    store: Store

    def all(self) -> list[User]:
        with self.store.reading() as db:
            return [
                User(row.name, row.role, row.password_hash)
                for row in db.rows(users.select().order_by(users.c.name))
            ]

    def get(self, name: str) -> User | None:
        return next((user for user in self.all() if user.name == name), None)

    def named(self, name: str) -> User:
        if (user := self.get(name)) is None:
            raise InputError(f"There is no account called {name!r}.")
        return user

    def save(self, user: User) -> None:
        """Add the account, or replace the one of that name. A new password ends its sessions."""
        if user.role not in ROLES or not user.name.strip():
            raise InputError(f"An account needs a name, and the role {listed(ROLES, last='or')}.")
        values, named = {"role": user.role, "password_hash": user.password_hash}, users.c.name == user.name
        with self.store.writing() as db:
            if old := db.one(users.select().where(named)):
                if old.password_hash != user.password_hash:
                    db.execute(sessions.delete().where(sessions.c.name == user.name))
                db.execute(users.update().where(named).values(values))
            else:
                db.execute(users.insert().values(name=user.name, created_at=db.now, **values))
            db.log("account", [(user.name, f"saved as {user.role}", "")])

    def remove(self, name: str) -> None:
        with self.store.writing() as db:
            if not db.connection.execute(users.delete().where(users.c.name == name)).rowcount:
                raise InputError(f"There is no account called {name!r}.")
            db.execute(sessions.delete().where(sessions.c.name == name))
            db.log("account", [(name, "removed", "")])

"""Passwords, and the limit on guessing them."""

import threading
import time
from collections import deque
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from shelfcast.core.errors import InputError
from shelfcast.workspace.users import User, Users

MIN_PASSWORD, MAX_PASSWORD = 10, 1000  # characters
LOCK_SECONDS = 900
# Failures within that time. One name from one address gets few; the wider limits stop a guesser who changes
# either, and are high so that a stranger cannot easily lock a colleague out.
MAX_FAILURES = {"both": 5, "address": 30, "name": 50}
_HASHER = PasswordHasher()
_HASHING = threading.Semaphore(2)  # each hash takes 64 MB


class TooManyAttempts(InputError):
    pass


def hashed(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InputError(f"A password needs {MIN_PASSWORD} to {MAX_PASSWORD:,} characters.")
    return _HASHER.hash(password)


@cache
def _decoy() -> str:
    """Checked when there is no such account, so that the time taken does not show which names exist."""
    return _HASHER.hash("no account has this password")


class Logins:
    """Checks passwords. An attempt counts as a failure from its start, so parallel guesses gain nothing."""

    def __init__(self, users: Users) -> None:
        self._users, self._lock = users, threading.Lock()
        self._failures: deque[tuple[float, str, str]] = deque()

    def check(self, name: str, password: str, address: str) -> User | None:
        attempt, user = self._admit(name, address), self._users.get(name)
        try:
            with _HASHING:
                _HASHER.verify(user.password_hash if user else _decoy(), password)
        except (VerificationError, InvalidHashError):
            return None
        if user:
            with self._lock:
                self._failures = deque(each for each in self._failures if each[1:] != attempt[1:])
        return user

    def _admit(self, name: str, address: str) -> tuple[float, str, str]:
        with self._lock:
            while self._failures and self._failures[0][0] < time.monotonic() - LOCK_SECONDS:
                self._failures.popleft()
            same = [(own == name, source == address) for _, own, source in self._failures]
            counts = {
                "both": sum(map(all, same)),
                "name": sum(by_name for by_name, _ in same),
                "address": sum(by_address for _, by_address in same),
            }
            if any(counts[kind] >= most for kind, most in MAX_FAILURES.items()):
                raise TooManyAttempts(f"Too many failed attempts. Try again in {LOCK_SECONDS // 60} minutes.")
            self._failures.append(attempt := (time.monotonic(), name, address))
            return attempt

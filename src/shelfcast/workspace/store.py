"""What all parts of a workspace share: its folder, its database, and who is acting."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from shelfcast.workspace.database import Database, Reading, Writing
from shelfcast.workspace.settings_file import SettingsFile


@dataclass(frozen=True)
class Store:
    folder: Path
    database: Database
    author: str

    @property
    def settings(self) -> SettingsFile:
        return SettingsFile(self.folder)

    @property
    def runs_folder(self) -> Path:
        return self.folder / "runs"

    def reading(self) -> AbstractContextManager[Reading]:
        return self.database.reading()

    def writing(self) -> AbstractContextManager[Writing]:
        return self.database.writing(self.author)

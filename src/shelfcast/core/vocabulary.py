"""The words of each language, from the files in `languages`.

A file has up to four tables. Each entry is a list with spaces between its members.

names:  whole column names, in the form that `column_names.normalise` gives. The earlier name is preferred.
words:  regular expressions for one word of such a name. Chinese ones may stand anywhere in it.
cells:  regular expressions for a whole cell, such as a status, in the same form.
supply: other names for the columns of the stock, suppliers, incoming and bundles files, by our own name.

`months` lists the twelve months, with a slash between the spellings of one.
"""

import re
import tomllib
from importlib.resources import files

LANGUAGES = ("en", "zh", "it", "es", "pt", "de", "fr")
_FILES = [
    tomllib.loads((files("shelfcast.core") / "languages" / f"{language}.toml").read_text("utf-8"))
    for language in LANGUAGES
]

MONTHS = {
    spelling: number
    for file in _FILES
    for number, month in enumerate(file["months"].split(), 1)
    for spelling in month.split("/")
}


def entries(table: str, *keys: str) -> tuple[str, ...]:
    """The members of some entries in all languages, those of the first entry first.

    >>> entries("names", "year")[0], "jahr" in entries("names", "year")
    ('year', True)
    """
    tables = [file.get(table, {}) for file in _FILES]
    members = (member for key in keys for file in tables for member in file.get(key, "").split())
    return tuple(dict.fromkeys(members))


def names(*keys: str) -> tuple[str, ...]:
    return entries("names", *keys)


def words(*keys: str) -> re.Pattern[str]:
    """A pattern that finds any of the words in a normalised name."""
    members = entries("words", *keys)
    whole = rf"(?<![a-z])(?:{'|'.join(word for word in members if word.isascii())})(?![a-z])"
    return re.compile("|".join([whole, *(word for word in members if not word.isascii())]))


def cells(key: str) -> str:
    """The entry's expressions as one. An underscore in it stands for whatever is between two words."""
    return "|".join(entries("cells", key))

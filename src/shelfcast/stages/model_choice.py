"""From what the user typed, such as ``arima:p=1,d=1``, to a model."""

import re
from dataclasses import fields, replace
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from shelfcast.catalogue import named
from shelfcast.core.errors import InputError
from shelfcast.core.model import Model

SEEDS = 2**31
_BEFORE_A_SETTING = re.compile(r",(?=\s*[\w-]+\s*=)")


def choose_model(choice: str | Model, **shared: Any) -> Model:
    """The model asked for. ``shared`` settings, such as the seed, reach it if it has them and they are given.

    >>> choose_model("mean:window=8", seed=3, effort="fast")
    Mean(seed=3, window=8)
    """
    model = _parse(choice) if isinstance(choice, str) else choice
    names = {field.name for field in fields(model)}
    given = {name: value for name, value in shared.items() if name in names and value is not None}
    model = replace(model, **given) if given else model
    if not 0 <= model.seed < SEEDS:
        raise InputError(f"The seed of {model.name} cannot be {model.seed}. Give one from 0 to {SEEDS - 1}.")
    return model


def label_of(model: Model) -> str:
    """A model's name, with the settings that are not its defaults, as the command takes them.

    >>> label_of(choose_model("Mean: window = 8"))
    'mean:window=8'
    """
    changed = [
        f"{field.name}={_as_text(getattr(model, field.name))}"
        for field in fields(model)
        if field.name != "seed" and field.repr and repr(getattr(model, field.name)) != repr(field.default)
    ]
    name = type(model).__name__ if model.name == Model.name else model.name
    return f"{name}:{','.join(changed)}" if changed else name


def _as_text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(_as_text, value))
    return value.name if isinstance(value, Model) else str(value)


def _parse(text: str) -> Model:
    name, _, rest = text.partition(":")
    model = named(name)
    hints = get_type_hints(model)
    known = {field.name: hints[field.name] for field in fields(model) if field.init}
    settings = {}
    for pair in _BEFORE_A_SETTING.split(rest) if rest.strip() else ():
        key, equals, value = (part.strip() for part in pair.partition("="))
        key = key.replace("-", "_")
        if key not in known or not equals:
            raise InputError(
                f"The model {model.name} has no setting {pair.strip()!r}. "
                f"Write {model.name}:SETTING=VALUE with any of: {', '.join(known)}."
            )
        settings[key] = _convert(value, known[key], f"{model.name}:{key}")
    return model(**settings)


def _convert(text: str, kind: Any, where: str) -> Any:
    """The text as one value, a list of values, or one or more models: the first that the setting accepts."""
    parts = [part.strip() for part in text.strip("()[]").split(",") if part.strip()]
    candidates: list[Any] = [None, text] if text.lower() == "none" else [text, parts]
    if re.search(r"\bModel\b", str(kind)):
        members = tuple(map(_parse, parts))
        candidates = [*members[:1] * (len(members) == 1), members]
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    adapter, problems = TypeAdapter(tuple[kind], config=config), []
    for candidate in candidates:
        try:
            return adapter.validate_python((candidate,))[0]
        except ValidationError as error:
            problems.append(error.errors()[0]["msg"])
    raise InputError(f"{where} cannot be {text!r}. {problems[-1 if len(parts) > 1 else 0]}.")

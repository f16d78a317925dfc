"""Turns pydantic's errors into one message that names the culprit and the nearest valid name."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from benchmark.errors import InputError, unknown

M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], values: Mapping[str, Any], what: str) -> M:
    """`what` is what a key of `model` is called, such as "recipe key"."""
    for key in values:
        if key not in model.model_fields:
            raise unknown(what, key, model.model_fields)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        if key not in values:
            raise InputError(f"the {what} {key!r} is missing") from None
        raise bad_value(key, values[key], error) from None


def bad_value(name: str, value: Any, error: ValidationError) -> InputError:
    first = error.errors()[0]
    choices = re.findall(r"'([^']*)'", first["msg"])
    if first["type"] in ("literal_error", "enum") and choices:
        return unknown(name, str(first["input"]), choices)
    return InputError(f"{name} can't be {value!r}: {first['msg'][0].lower()}{first['msg'][1:]}")

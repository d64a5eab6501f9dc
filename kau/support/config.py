"""The base class of every configuration model."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from kau.support.errors import KauError, describe_unknown


class BaseConfig(BaseModel):
    """An immutable, validated configuration. An unknown key raises an error that suggests the closest known key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(describe_unknown("key", key, cls.model_fields))
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], key_prefix: str = "") -> Self:
        """Return the validated `values`. Raises `KauError` with a line for each invalid key, under `key_prefix`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            messages = []
            for detail in error.errors():
                key = ".".join(str(part) for part in (key_prefix, *detail["loc"]) if part != "")
                message = detail["msg"].removeprefix("Value error, ")
                messages.append(f"{key}: {message}" if key else message)
            raise KauError("\n".join(messages)) from None

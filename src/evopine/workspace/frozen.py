"""The base of all options and stored records."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from evopine.errors import bad_option
from evopine.workspace.migrations import migrate

STORED = "stored"
"""The validation context of what is read from a stored file, as against what a user gives."""


class Frozen(BaseModel):
    """Immutable, finite and without unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def from_options(cls, /, **options: Any) -> Self:
        """From a user's ``options``. A bad value is refused by the name of its flag."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise bad_option(error) from error

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, given: Any, info: ValidationInfo) -> Any:
        return migrate(cls, given) if info.context == STORED and isinstance(given, dict) else given

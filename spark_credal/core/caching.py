"""Keeping cached properties out of pickles, which travel to executors."""

from dataclasses import fields
from typing import Any


class PicklesFieldsOnly:
    """A base for dataclasses whose caches are large, or hold data that was scored."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

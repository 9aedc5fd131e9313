"""The errors that a user can mend."""

import re

_UNSTABLE = (
    "The input changed between two passes over it, as it does with rand(), current_timestamp() or "
    "an unseeded sample. Seed it, or write it to a table or checkpoint it first."
)


class InputError(ValueError):
    """The data, a param or a file is wrong. The message names the cause and the way out."""


class UnstableInputError(InputError):
    """Two passes over one DataFrame saw different rows."""

    # Unpickling passes the message back in, and the error travels from executors that way.
    def __init__(self, message: str = _UNSTABLE) -> None:
        super().__init__(message)


def cause_of(error: BaseException) -> str:
    """The one line that matters, also in an error that has passed through Spark."""
    text = str(error)
    if isinstance(error, InputError | OSError):
        return text
    for pattern in (
        r"(?:InputError|ModuleNotFoundError): (.+)",
        r"Caused by: (.+)",
        r"(?m)^: (.+)",
    ):
        if causes := re.findall(pattern, text):
            return causes[-1]
    return text.strip().partition("\n")[0]

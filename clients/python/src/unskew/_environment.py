"""Reads settings from environment variables."""

import os

from unskew._errors import InvalidError

# Maps each accepted value of a boolean variable to a bool. The values match the CLI, which
# uses Go's strconv.ParseBool and treats an empty variable as unset.
_BOOLEANS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("", "0", "f", "F", "false", "False", "FALSE"), False),
}


def get_boolean_variable(name: str) -> bool:
    """Parses the environment variable `name`. Returns False if unset, and raises InvalidError if invalid."""
    value = os.environ.get(name, "")
    if value not in _BOOLEANS:
        raise InvalidError(f"{name} is {value!r}; expected true, false, 1 or 0")
    return _BOOLEANS[value]

"""Defines Rewrite, the result of Client.rewrite, with its Change and Note objects."""

from __future__ import annotations

import difflib
import io
from dataclasses import dataclass, field

from unskew._advice import Advice


@dataclass(frozen=True)
class Change:
    """The fix of one join. `line` is its line number in the original text."""

    line: int
    join: str
    reason: str
    advice: Advice | None = field(repr=False)
    """None if the plan is a cached fallback."""

    def __str__(self) -> str:
        return f"line {self.line}: the {self.join}. {self.reason}"


@dataclass(frozen=True)
class Note:
    """A construct that runs as written, or skew that remains. `line` is as in Change."""

    line: int
    message: str
    advice: Advice | None = field(repr=False)

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


@dataclass(frozen=True, repr=False)
class Rewrite:
    """The text `original`, and the text `sql` in which its skewed joins are fixed."""

    original: str
    sql: str
    changes: list[Change]
    notes: list[Note]

    @property
    def diff(self) -> str:
        """The unified diff from `original` to `sql`, which is empty if they are equal."""
        return self.format_diff("statement.sql")

    def format_diff(self, file_name: str) -> str:
        """Returns `diff`, with `file_name` in its header."""
        before, after = (list(io.StringIO(text, newline="\n")) for text in (self.original, self.sql))
        lines = difflib.unified_diff(before, after, file_name, file_name, n=1)
        return "".join(
            line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
        )

    def __repr__(self) -> str:
        return "\n".join([*map(str, [*self.changes, *self.notes]), self.diff or "No join is changed."])

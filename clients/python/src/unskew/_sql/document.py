"""Defines Document, a text with pending edits."""

from __future__ import annotations

from typing import NamedTuple

from unskew._sql.syntax import Span


class _Edit(NamedTuple):
    """Replaces the characters in `target` with `text`. It belongs to the clause at `owner`."""

    target: Span
    # At one index, suffixes precede prefixes, and a later edit encloses an earlier one.
    is_prefix: bool
    order: int
    text: str
    owner: Span


class Document:
    """A text and its edits. Every Span refers to the original text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._edits: list[_Edit] = []

    def count_edits(self) -> int:
        return len(self._edits)

    def revert(self, edit_count: int) -> None:
        """Discards all edits except the first `edit_count`."""
        del self._edits[edit_count:]

    def prepend(self, span: Span, text: str) -> None:
        self._edits.append(_Edit(Span(span.start, span.start), True, -len(self._edits), text, span))

    def append(self, span: Span, text: str) -> None:
        self._edits.append(_Edit(Span(span.end, span.end), False, len(self._edits), text, span))

    def replace(self, span: Span, text: str) -> None:
        self._edits.append(_Edit(span, False, len(self._edits), text, span))

    def render(self, span: Span) -> str:
        """Returns the text at `span`, with the edits of the clauses inside it."""
        parts, index = [], span.start
        for edit in sorted(e for e in self._edits if span.start <= e.owner.start and e.owner.end <= span.end):
            parts += [self.text[index : edit.target.start], edit.text]
            index = edit.target.end
        return "".join([*parts, self.text[index : span.end]])

    def find_line_number(self, index: int) -> int:
        return self.text.count("\n", 0, index) + 1

    def get_separator(self, index: int) -> str:
        """Returns the line break and indentation before `index`, or a space if it does not start a line."""
        start = self.text.rfind("\n", 0, index)
        if start < 0 or self.text[start:index].strip():
            return " "
        return self.text[start - (self.text[start - 1 : start] == "\r") : index]

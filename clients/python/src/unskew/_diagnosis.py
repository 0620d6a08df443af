"""Defines the Diagnosis and Finding classes, with their text and HTML representations."""

from __future__ import annotations

import html
import textwrap

from unskew._advice import Advice
from unskew._profile import HotKey, parse_hot_keys
from unskew.v1 import diagnoses_pb2


class Finding:
    """One slow stage of a Spark application. `message` is the complete API message."""

    def __init__(self, message: diagnoses_pb2.StageFinding) -> None:
        self.message = message
        self.cause: str = diagnoses_pb2.Cause.Name(message.cause).removeprefix("CAUSE_")
        """One of KEY_SKEW, EXPLOSION, SPILL, INPUT_SKEW and STRAGGLER, or UNSPECIFIED if not checked."""
        self.operator: str = diagnoses_pb2.Operator.Name(message.operator).removeprefix("OPERATOR_")
        """One of JOIN, AGGREGATE, WINDOW, WRITE, SCAN and UNSPECIFIED."""
        self.stage_id: int | None = message.stage_id if message.HasField("stage_id") else None
        self.recoverable_seconds: float = message.recoverable_seconds
        self.summary: str = message.summary
        self.key_columns: list[str] = list(message.key_columns)
        self.sources: list[str] = list(message.sources)
        self.hot_keys: list[HotKey] = parse_hot_keys(message.hot_keys, list(message.key_types))
        self.null_rows: int = message.null_rows
        self.advice: Advice | None = Advice(message.advice) if message.advice.HasField("plan") else None
        """The advice for a join whose inputs were both profiled."""
        self.pyspark: str = message.advice.pyspark or message.remedy_code
        """The Python source code of the fix, or an empty string."""

    def _list_paragraphs(self) -> list[str]:
        message, advice = self.message, self.message.advice
        fix = advice.summary or message.remedy
        settings = sorted({**message.settings, **advice.settings}.items())
        return [
            " ".join([message.summary, *message.details]),
            *message.notes,
            *advice.notes,
            *advice.warnings,
            *([f"Fix: {fix}"] if fix else []),
            *(f"Set {name} = {value}" for name, value in settings),
        ]

    def _get_code(self) -> str:
        return (self.pyspark or self.message.next_python).rstrip()

    def __repr__(self) -> str:
        paragraphs = [textwrap.fill(paragraph, 100) for paragraph in self._list_paragraphs()]
        return "\n\n".join(filter(None, [*paragraphs, self._get_code()]))

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in self._list_paragraphs())
        return f"{paragraphs}<pre><code>{html.escape(self._get_code())}</code></pre>"


class Diagnosis:
    """The findings in one event log, by descending recoverable time. `message` is the complete API reply."""

    def __init__(self, message: diagnoses_pb2.Diagnosis) -> None:
        self.message = message
        self.summary: str = message.summary
        self.complete: bool = message.complete
        self.findings: list[Finding] = [Finding(finding) for finding in message.findings]
        self.unchecked: list[Finding] = [Finding(finding) for finding in message.unchecked]
        """The unfinished shuffles whose keys could not be profiled."""
        self.applications: list[str] = [application.log for application in message.applications]
        """The location of each log, if a directory has several. There are then no findings."""

    def _list_lines(self) -> list[str]:
        return [*([] if self.findings else [self.summary]), *self.applications, *self.message.notes]

    def __repr__(self) -> str:
        blocks = [*map(repr, self.findings + self.unchecked), "\n".join(self._list_lines())]
        return "\n\n".join(filter(None, blocks))

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in self._list_lines())
        return "<hr>".join(finding._repr_html_() for finding in self.findings + self.unchecked) + lines

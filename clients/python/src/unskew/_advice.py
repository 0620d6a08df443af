"""Defines the Advice and Plan classes, with their text and HTML representations."""

from __future__ import annotations

import html
import os
import tempfile
import textwrap
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from unskew._constants import SKEW_REMAINS_CODE
from unskew._errors import InvalidError
from unskew.v1 import joins_pb2, plans_pb2

_PLAN_VERSION = 1


class Plan:
    """The execution plan of one join. Its output equals the plain join's even if the profiles are stale."""

    def __init__(self, message: plans_pb2.Plan) -> None:
        if message.version != _PLAN_VERSION:
            raise InvalidError(
                f"the plan has version {message.version}; this client supports {_PLAN_VERSION}"
            )
        self.message = message
        self.strategy: str = message.strategy
        self.how: str = message.type

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Plan:
        """Reads the JSON plan that `save` or the CLI wrote to `path`. Raises InvalidError if malformed."""
        try:
            return cls(json_format.Parse(Path(path).read_bytes(), plans_pb2.Plan()))
        except (json_format.ParseError, UnicodeDecodeError) as error:
            raise InvalidError(f"{path} is not a plan: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Atomically writes the plan to `path` as JSON, with mode 0600 because it contains key values."""
        descriptor, temporary = tempfile.mkstemp(dir=Path(path).parent, prefix=".unskew-plan-")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(json_format.MessageToJson(self.message) + "\n")
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)

    def __repr__(self) -> str:
        return f"<Plan: {self.strategy} for a {self.how} join, {len(self.message.hot_keys)} hot keys>"


class Advice:
    """The verdict, evidence and recommended plan for a join. `message` is the complete API response."""

    def __init__(self, message: joins_pb2.Advice) -> None:
        self.message = message
        self.verdict: str = _format_verdict(message.verdict)
        """The name of the Verdict enum value without its prefix, such as BROADCAST, SALT or NO_ACTION."""
        self.headline: str = message.headline.upper().replace(" ", "_")
        """The label of `summary`, which is `verdict`, or the strategy of a forced plan in upper case."""
        self.summary: str = message.summary
        self.warnings: list[str] = list(message.warnings)
        self.spark_sql: str = message.spark_sql
        self.pyspark: str = message.pyspark
        """Generated Python source code that runs the plan and depends only on PySpark."""

    @cached_property
    def plan(self) -> Plan:
        """The plan of a join. The advice for a window, an aggregate or a write has none."""
        return Plan(self.message.plan)

    def list_problems(self, allow_explosion: bool = False) -> list[str]:
        """Returns why the join stays slow: an explosion that is not allowed, and any remaining skew."""
        # mypy resolves the message type Warning to the builtin, because the stubs define it after its use.
        warnings: Sequence[Any] = self.message.coded_warnings
        problems = [self.summary] if self.verdict == "EXPLOSION" and not allow_explosion else []
        return problems + [warning.message for warning in warnings if warning.code == SKEW_REMAINS_CODE]

    def _format_evidence(self) -> list[str]:
        advice = self.message
        lines = [
            f"{side.name}: {side.rows:,} rows, {side.null_rows:,} with a NULL key, "
            f"{'' if side.exact_keys else 'about '}{side.distinct_keys:,} keys"
            for side in advice.inputs
        ]
        lines += map(self._format_hot_key, (advice.exploding_keys or advice.hot_keys)[:5])
        if len(advice.inputs) == 1:
            return lines
        task, output = advice.heaviest_task_rows, advice.output_rows
        return [
            *lines,
            f"output: exactly {output.estimate:,} rows"
            if output.min == output.max
            else f"output: about {output.estimate:,} rows (95%: {output.low:,} to {output.high:,})",
            f"heaviest task: {task.before:,} shuffled rows before, {task.after:,} after",
            *(f"set {name} = {value}" for name, value in sorted(advice.settings.items())),
        ]

    def _format_hot_key(self, hot: joins_pb2.JoinKey) -> str:
        if len(self.message.inputs) == 1:
            return f"key {', '.join(hot.key)!r:.80}: {hot.left_rows:,} rows"
        counts = hot.left_rows, hot.right_rows
        left, right = (
            f"{'' if side.exact_keys or (hot.exact_partners and rows < max(counts)) else 'about '}{rows:,}"
            for side, rows in zip(self.message.inputs, counts, strict=True)
        )
        return f"key {', '.join(hot.key)!r:.80}: {left} rows on the left, {right} on the right"

    def _build_sections(self) -> dict[str, list[str]]:
        steps = [
            f"{_format_verdict(step.verdict)}? {'Yes' if step.applies else 'No'}. {step.reason}"
            for step in self.message.steps
        ]
        sections = {"Evidence": self._format_evidence(), "Reasoning": steps, "Warnings": self.warnings}
        return {title: lines for title, lines in sections.items() if lines}

    def __repr__(self) -> str:
        blocks = [textwrap.fill(f"{self.headline}: {self.summary}", 100)]
        for title, lines in self._build_sections().items():
            wrapped = (
                textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ") for line in lines
            )
            blocks.append("\n".join([title, *wrapped]))
        return "\n\n".join([*blocks, self.pyspark.rstrip()])

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{self.headline}</strong>: {html.escape(self.summary)}</p>"]
        for title, lines in self._build_sections().items():
            items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
            parts.append(f"<p><strong>{title}</strong></p><ul>{items}</ul>")
        return "".join([*parts, f"<pre><code>{html.escape(self.pyspark)}</code></pre>"])


def _format_verdict(number: joins_pb2.Verdict) -> str:
    return str(joins_pb2.Verdict.Name(number)).removeprefix("VERDICT_")

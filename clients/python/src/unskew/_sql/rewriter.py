"""Defines Rewriter, which plans each join of a text and applies the plans."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sqlglot import exp
from sqlglot.tokens import TokenType

from unskew import _frames, _lineage, _verify
from unskew._advice import Advice
from unskew._constants import SKEW_REMAINS_CODE
from unskew._errors import Error
from unskew._join import Join
from unskew._planner import Planned, UnplannableError
from unskew._rewrite import Change, Note, Rewrite
from unskew._sql import groupings, stars, syntax
from unskew._sql.document import Document
from unskew._sql.join_chain import JoinChain, JoinSite, Term
from unskew._sql.join_input import JoinInput
from unskew._sql.scope import Scope
from unskew._sql.splice import Splice, find_hint_target
from unskew._sql.syntax import Span, UnsupportedError, get_span
from unskew.v1.joins_pb2 import AdviseGroupingRequest, AdviseJoinRequest, Input

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass
class Rewriter:
    """Rewrites one text. The three functions call the server with the caller's options."""

    spark: SparkSession
    args: dict[str, Any] | None
    document: Document
    build_request: Callable[[Join, Sequence[DataFrame]], AdviseJoinRequest]
    plan_join: Callable[[AdviseJoinRequest, Join, Sequence[DataFrame]], Planned]
    advise_grouping: Callable[[AdviseGroupingRequest, DataFrame], Advice]
    verify: bool | str
    changes: list[Change] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def rewrite(self) -> Rewrite:
        text = self.document.text
        for statement in syntax.parse_statements(text):
            if isinstance(statement, syntax.Statement):
                with self._revert_on_error(statement.tokens[0].start, "The statement"):
                    self._rewrite_statement(statement)
            else:
                self._add_note(statement[0], f"The statement runs as written: {statement[1]}.")
        self.changes.sort(key=lambda change: change.line)
        self.notes.sort(key=lambda note: note.line)
        return Rewrite(text, self.document.render(Span(0, len(text))), self.changes, self.notes)

    def _add_note(self, index: int, message: str, advice: Advice | None = None) -> None:
        self.notes.append(Note(self.document.find_line_number(index), message, advice))

    @contextmanager
    def _revert_on_error(self, index: int, subject: str) -> Iterator[None]:
        """If the block cannot plan or Spark fails, reverts its edits and adds a note for `index`."""
        edit_count, change_count = self.document.count_edits(), len(self.changes)
        try:
            yield
            return
        except UnsupportedError as error:
            reason = f"it has {error}"
        except UnplannableError as error:
            reason = str(error)
        except _frames.list_spark_errors() as error:
            reason = "Spark reported: " + str(error).strip().partition("\n")[0][:300]
        self.document.revert(edit_count)
        del self.changes[change_count:]
        self._add_note(index, f"{subject} runs as written: {reason.rstrip('.;')}.")

    def _rewrite_statement(self, statement: syntax.Statement) -> None:
        tree, tokens = statement
        if (query := syntax.find_query(tree)) is None:
            if re.search(r"(?i)\b(JOIN|MERGE)\b", self.document.text[tokens[0].start : tokens[-1].end + 1]):
                raise UnsupportedError("a join outside a query, an INSERT or a CREATE TABLE AS")
            return
        if any(token.token_type == TokenType.PIPE_GT for token in tokens):
            raise UnsupportedError("pipe syntax")
        selects = [select for select in tree.find_all(exp.Select) if select.args.get("from_")]
        for table in tree.find_all(exp.Table, exp.Subquery):
            if table.args.get("joins"):
                self._add_note(
                    get_span(table.args["joins"][0]).start,
                    "The join runs as written: it is nested in another join or in parentheses.",
                )
        selects = [s for s in selects if s.args.get("joins") or next(groupings.find_groupings(s), None)]
        if not selects:
            return
        # A WITH clause before INSERT is outside the query's text.
        is_whole = query is tree
        span = Span(tokens[0].start, tokens[-1].end + 1) if is_whole else get_span(query)

        def resolve_query() -> DataFrame:
            text = self.document.render(span)
            frame = (
                self.spark.sql(text, self.args)
                if is_whole
                else Scope(self.spark, self.args, self.document, tree).resolve_query(text)
            )
            _ = frame.schema  # Spark Connect analyzes lazily
            return frame

        original, edit_count = resolve_query(), self.document.count_edits()
        # A SELECT is edited before those that read it, so that profiling runs its joins without their skew.
        for select in sorted(selects, key=_find_from_clause_end):
            with self._revert_on_error(get_span(select.args["from_"].this).start, "The FROM clause"):
                self._rewrite_select(select)
        if self.document.count_edits() > edit_count:
            rewritten = resolve_query()
            if rewritten.dtypes != original.dtypes:
                raise UnsupportedError("columns that a salt would change")
            if self.verify is True:
                _verify.verify_same_output(rewritten, original)

    def _rewrite_select(self, select: exp.Select) -> None:
        chain = JoinChain(Scope(self.spark, self.args, self.document, select), select)
        prefix = self._choose_prefix(chain)
        change_count = len(self.changes)
        for index in range(1, len(chain.relations)):
            with self._revert_on_error(get_span(chain.relations[index].node).start, "The join"):
                if site := chain.describe_join(index):
                    self._rewrite_join(chain, site, f"{prefix}{len(self.changes) + 1}_")
        if len(self.changes) > change_count:
            stars.hide_added_columns(chain, prefix)
        for grouping in groupings.find_groupings(select):
            self._report_grouping(chain, grouping)

    def _choose_prefix(self, chain: JoinChain) -> str:
        """Returns a prefix of added names that occurs neither in the text nor in a column name of `chain`."""
        names = " ".join([self.document.text, *(name for r in chain.relations for name in r.columns)]).lower()
        prefix = "unskew"
        while re.search(rf"\b{prefix}\d", names):
            prefix += "_"
        return prefix

    def _rewrite_join(self, chain: JoinChain, site: JoinSite, prefix: str) -> None:
        inputs, planned = self._plan_site(chain, site, has_all_columns=False)
        if _has_remaining_skew(planned) and any(
            site_input.columns.keys() != wide.columns.keys()
            for site_input, wide in zip(inputs, _create_inputs(chain, site, True), strict=True)
        ):
            # The columns that the SELECT reads may not distinguish a hot key's rows.
            inputs, planned = self._plan_site(chain, site, has_all_columns=True)
        if (
            planned.plan
            and planned.plan.broadcast
            and not find_hint_target(chain, site, planned.plan.broadcast)
        ):
            inputs, planned = self._plan_site(chain, site, has_all_columns=False, strategy="salt")
        plan, advice = planned
        right, line = site.right, chain.find_line_number(site.right)
        key = ", ".join(left_key.text for left_key, _ in site.keys)
        subject = f"{right.how} join of {inputs[0].name} and {inputs[1].name} on {key}"
        if advice:
            self.notes += [
                Note(line, f"The {subject}: {message}", advice) for message in advice.list_problems()
            ]
        if plan and (plan.splice or plan.broadcast or plan.distinct_right):
            if plan.splice and (right.using or any(side.copy_generator for side in plan.splice)):
                stars.check_stars(chain.select)
            Splice(chain, site, inputs, plan, prefix).apply()
            reason = (
                f"{advice.summary} {advice.message.plan_summary}" if advice else "It has the last good plan."
            )
            self.changes.append(Change(line, subject, reason, advice))
        copies_left = bool(plan and plan.splice and plan.splice[0].copy_generator)
        right.preserves_distribution = bool(
            advice and not copies_left and _lineage.preserves_distribution(right.how, advice)
        )

    def _plan_site(
        self, chain: JoinChain, site: JoinSite, has_all_columns: bool, strategy: str = "auto"
    ) -> tuple[Sequence[JoinInput], Planned]:
        from pyspark.sql.functions import lit

        inputs = _create_inputs(chain, site, has_all_columns)
        frames = [join_input.resolve() for join_input in inputs]
        pairs = list(zip(inputs[0].key_names, inputs[1].key_names, strict=True))
        condition = lit(True) if site.has_extra_condition else None
        join = Join(pairs, site.right.how, site.null_safe, condition, keep_both_keys=True)
        request = self.build_request(join, frames)
        request.splice, request.strategy, request.then = True, strategy, _find_next_operator(chain, site)
        for join_input, frame, side in zip(inputs, frames, (request.left, request.right), strict=True):
            profiled = join_input.approximate()
            side.name, side.table = join_input.name, profiled.find_table_name()
            side.prefer_stored = bool(side.table)
            if profiled.relations != join_input.relations:
                _lineage.record_approximation(frame, profiled.resolve())
        planned = self.plan_join(request, join, frames)
        if self.verify == "sample" and planned.plan and planned.plan.strategy != "plain":
            _verify.verify_sample(join, planned.plan, *frames)
        return inputs, planned

    def _report_grouping(self, chain: JoinChain, grouping: groupings.Grouping) -> None:
        """Adds a note if `grouping` is skewed. A grouping that cannot be profiled is not reported."""
        errors: tuple[type[Exception], ...] = (UnsupportedError, Error, *_frames.list_spark_errors())
        try:
            keys = [chain.parse_term(key, chain.relations) for key in grouping.keys]
            if not all(key.relations for key in keys):
                return
            profiled = JoinInput.create(chain, chain.relations, keys, chain.filters, False).approximate()
            request = AdviseGroupingRequest(input=Input(name=profiled.name), agg=grouping.agg)
            (request.window if grouping.is_window else request.group_by).extend(profiled.key_names)
            advice = self.advise_grouping(request, profiled.resolve())
        except errors:
            return
        if advice.verdict not in ("NO_ACTION", "MORE_PARTITIONS"):
            subject = (
                f"{'window' if grouping.is_window else 'aggregate'} on {', '.join(key.text for key in keys)}"
            )
            self._add_note(
                get_span(grouping.keys[0]).start,
                f"The {subject} is skewed, and runs as written. {advice.summary}",
                advice,
            )


def _find_from_clause_end(select: exp.Select) -> int:
    return get_span([select.args["from_"].this, *(select.args.get("joins") or ())][-1]).end


def _create_inputs(chain: JoinChain, site: JoinSite, has_all_columns: bool) -> list[JoinInput]:
    """Returns the left and right inputs of `site`, with the filters that Spark applies before the join."""
    can_filter = chain.can_filter_before(len(site.left))
    where_filters: list[list[Term]] = [
        chain.filters * can_filter,
        chain.filters * (can_filter and site.right.how == "inner"),
    ]
    return [
        JoinInput.create(
            chain,
            relations,
            [key[side] for key in site.keys],
            where_filters[side] + site.on_filters[side],
            has_all_columns,
        )
        for side, relations in enumerate((site.left, [site.right]))
    ]


def _has_remaining_skew(planned: Planned) -> bool:
    warnings: Sequence[Any] = planned.advice.message.coded_warnings if planned.advice else ()
    return any(warning.code == SKEW_REMAINS_CODE for warning in warnings)


def _find_next_operator(chain: JoinChain, site: JoinSite) -> str:
    """Returns the operator that may reuse the partitioning of `site` and so prevent a split, or ""."""
    key_names = {term.column_name.lower() for key in site.keys for term in key if term.column_name}

    def names_key(node: exp.Expression | None) -> bool:
        return bool(node) and any(i.name.lower() in key_names for i in node.find_all(exp.Identifier))  # type: ignore[union-attr]

    later = chain.relations[len(site.left) + 1 :]
    if any(names_key(r.on) or any(map(r.merges_column, key_names)) for r in later):
        return "join"
    if any(names_key(key) for grouping in groupings.find_groupings(chain.select) for key in grouping.keys):
        return "window"
    return "group-by" if names_key(chain.select.args.get("group")) else ""

"""Parses Spark SQL with sqlglot, and records where each clause is in the text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType


class UnsupportedError(Exception):
    """A construct cannot be changed safely. The message names it."""


class Span(NamedTuple):
    """The characters of a text from the index `start` to `end`, exclusive."""

    start: int
    end: int


def get_span(node: exp.Expression) -> Span:
    """Returns the Span of `node`. Raises UnsupportedError if the parser synthesized it."""
    if "span" not in node.meta:
        raise UnsupportedError(f"this form of {node.key.upper()}")
    span: Span = node.meta["span"]
    return span


def get_keyword_span(select: exp.Select) -> Span:
    """Returns the Span of the keyword SELECT in `select`."""
    span: Span | None = select.expressions[0].meta.get("select_keyword")
    if not span or span.start > get_span(select.args["from_"].this).start:
        raise UnsupportedError("FROM before SELECT")
    return span


def has_span(node: exp.Expression | None) -> bool:
    return node is not None and "span" in node.meta


def _record_span(parse: Callable[..., Any]) -> Callable[..., Any]:
    """Returns the parser method `parse`, changed to store the Span of its result."""

    def parse_with_span(parser: Any, *args: Any, **kwargs: Any) -> Any:
        first_token = parser._curr
        node = parse(parser, *args, **kwargs)
        if isinstance(node, exp.Expression) and first_token:
            node.meta["span"] = Span(first_token.start, parser._prev.end + 1)
        return node

    return parse_with_span


class _Parser(Spark.Parser):
    """sqlglot records the positions of identifiers and literals only."""

    _parse_comparison = _record_span(Spark.Parser._parse_comparison)
    _parse_cte = _record_span(Spark.Parser._parse_cte)
    _parse_ddl_select = _record_span(Spark.Parser._parse_ddl_select)
    _parse_disjunction = _record_span(Spark.Parser._parse_disjunction)
    _parse_equality = _record_span(Spark.Parser._parse_equality)
    _parse_join = _record_span(Spark.Parser._parse_join)
    _parse_lateral = _record_span(Spark.Parser._parse_lateral)
    _parse_select = _record_span(Spark.Parser._parse_select)
    _parse_table = _record_span(Spark.Parser._parse_table)

    def _parse_hint(self) -> exp.Hint | None:
        """Records the position of the preceding SELECT keyword, for _parse_projections."""
        keyword: Any = self._prev
        self._select_keyword = Span(keyword.start, keyword.end + 1)
        return super()._parse_hint()

    def _parse_projections(self) -> list[exp.Expression]:
        keyword = self._select_keyword
        projections = super()._parse_projections()
        for projection in projections[:1]:
            projection.meta["select_keyword"] = keyword
        return projections

    def _warn_unsupported(self) -> None:
        """Logs nothing, because the caller reports an unparsed command that has a join."""


class Statement(NamedTuple):
    tree: exp.Expression
    tokens: list[Token]


def parse_statements(text: str) -> Iterator[Statement | tuple[int, str]]:
    """Yields each statement in `text`, or the index and description of its syntax error."""
    dialect = Spark()
    try:
        # A byte order mark becomes a space, which keeps every index.
        tokens = dialect.tokenize(re.sub("^\ufeff", " ", text))
    except SqlglotError:
        yield 0, "an unterminated quote or comment"
        return
    ends = [i for i, token in enumerate(tokens) if token.token_type == TokenType.SEMICOLON]
    for start, end in zip([-1, *ends], [*ends, len(tokens)], strict=True):
        if not (chunk := tokens[start + 1 : end]):
            continue
        try:
            if tree := _Parser(dialect=dialect).parse(chunk, text)[0]:
                yield Statement(tree, chunk)
        except ParseError as error:
            yield chunk[0].start, f"the syntax near {error.errors[0]['highlight']!r} could not be parsed"
        except RecursionError:
            yield chunk[0].start, "the statement is nested too deeply to parse"


def find_query(tree: exp.Expression) -> exp.Expression | None:
    """Returns the query of a SELECT, INSERT or CREATE TABLE AS statement, and otherwise None."""
    if isinstance(tree, exp.Insert) or (isinstance(tree, exp.Create) and tree.kind == "TABLE"):
        tree = tree.expression
    return tree if isinstance(tree, exp.Query) else None


def list_conjuncts(condition: exp.Expression | None) -> list[exp.Expression]:
    """Returns the operands of the AND operators in `condition`, without their parentheses."""
    conjuncts, pending = [], [condition] if condition else []
    while pending:
        node = pending.pop()
        if isinstance(node, exp.And):
            pending += [node.expression, node.this]
        elif isinstance(node, exp.Paren):
            pending.append(node.this)
        else:
            conjuncts.append(node)
    return conjuncts


def walk_scope(select: exp.Select) -> Iterator[exp.Expression]:
    """Yields the nodes of `select`, except those inside a nested SELECT."""
    return select.walk(prune=lambda node: node is not select and isinstance(node, exp.Select))

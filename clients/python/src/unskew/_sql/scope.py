"""Defines Scope, which has Spark resolve a query as if it were at one position in a statement."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from unskew._sql.document import Document
from unskew._sql.syntax import UnsupportedError, get_span

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class Scope:
    """The CTEs that are visible to `node`, a query in `document`. `args` binds named parameters."""

    spark: SparkSession
    args: dict[str, Any] | None
    document: Document
    node: exp.Expression

    def resolve_query(self, query: str) -> DataFrame:
        """Returns the analyzed DataFrame of `query`, a SELECT, with the edited CTEs that it can read."""
        for ctes in self._list_required_ctes(query):
            definitions = ",\n".join(self.document.render(get_span(cte)) for cte in ctes)
            query = f"WITH {definitions}\nSELECT * FROM (\n{query}\n)"
        return self.spark.sql(query, self.args)

    def is_cte(self, name: str) -> bool:
        return any(cte.alias.lower() == name.lower() for ctes in self._list_visible_ctes() for cte in ctes)

    def render(self, node: exp.Expression) -> str:
        return self.document.render(get_span(node))

    def _list_visible_ctes(self) -> Iterator[list[exp.CTE]]:
        """Yields the visible CTEs of each enclosing WITH clause, from the innermost."""
        child, node = None, self.node
        while node:
            clause = node if isinstance(node, exp.With) else node.args.get("with_")
            if clause and clause.args.get("recursive"):
                raise UnsupportedError("WITH RECURSIVE")
            if clause is node and child:
                yield clause.expressions[: child.index]
            elif clause and clause is not child:
                yield clause.expressions
            child, node = node, node.parent  # type: ignore[assignment]

    def _list_required_ctes(self, query: str) -> Iterator[list[exp.CTE]]:
        """Like _list_visible_ctes, but omits each CTE that neither `query` nor a required CTE names."""
        texts = [query.lower()]
        for visible in self._list_visible_ctes():
            required = []
            for cte in reversed(visible):
                if any(cte.alias.lower() in text for text in texts):
                    required.append(cte)
                    texts.append(self.document.text[slice(*get_span(cte))].lower())
            if required:
                yield required[::-1]

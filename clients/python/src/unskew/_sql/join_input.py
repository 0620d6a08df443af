"""Builds the DataFrames that stand for one input of a join or a window in a statement."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlglot import exp

from unskew._keys import quote_identifier
from unskew._sql.join_chain import JoinChain, Relation, Term

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_JOIN_HINTS = {
    *("BROADCAST", "BROADCASTJOIN", "MAPJOIN", "MERGE", "MERGEJOIN"),
    *("SHUFFLE_MERGE", "SHUFFLE_HASH", "SHUFFLE_REPLICATE_NL"),
}


def format_identifier(name: str) -> str:
    """Returns `name`, quoted if a reference to it with a qualifier requires that."""
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else quote_identifier(name)


def format_column(relation: Relation, name: str) -> str:
    if relation.name:
        return f"{format_identifier(relation.name)}.{format_identifier(name)}"
    return quote_identifier(name)


@dataclass
class JoinInput:
    """The join of `relations`, filtered by `filters`, with the columns `columns`.

    `columns` maps the names that the server sees to expressions of the statement. `key_names` are the first.
    """

    chain: JoinChain
    relations: list[Relation]
    filters: list[Term]
    key_names: list[str]
    columns: dict[str, Term]

    @classmethod
    def create(
        cls,
        chain: JoinChain,
        relations: list[Relation],
        keys: Sequence[Term],
        filters: Sequence[Term],
        has_all_columns: bool,
    ) -> JoinInput:
        """Returns the input with `keys`, and all other columns or only those that the SELECT names."""
        columns: dict[str, Term] = {}

        def add_column(term: Term) -> str:
            name = term.column_name or ""
            if not re.fullmatch(r"\w+", name, re.ASCII) or name.lower() in map(str.lower, columns):
                name = f"unskew_column{len(columns)}"
            columns[name] = term
            return name

        key_names = [add_column(key) for key in keys]
        listed = {(key.relations, (key.column_name or "").lower()) for key in keys}
        has_all_columns |= any(projection.is_star for projection in chain.select.expressions)
        for relation in relations:
            if len(relations) > 1 and relation.how in ("semi", "anti"):
                continue
            counts = Counter(map(str.lower, relation.columns))
            for name in relation.columns:
                owners = frozenset([relation])
                is_merged = len(relations) > 1 and any(other.merges_column(name) for other in relations)
                is_usable = (
                    counts[name.lower()] == 1 and not is_merged and (owners, name.lower()) not in listed
                )
                if is_usable and (has_all_columns or name.lower() in chain.identifiers):
                    add_column(Term(format_column(relation, name), owners, name))
        return cls(
            chain, relations, [term for term in filters if term.reads_only(relations)], key_names, columns
        )

    @property
    def name(self) -> str:
        """The names of the relations that the key reads."""
        owners = self._find_key_relations()
        tables = (
            r.node.name if isinstance(r.node, exp.Table) else r.name for r in self.relations if r in owners
        )
        return " and ".join(name or "a subquery" for name in tables)

    def _find_key_relations(self) -> set[Relation]:
        return {relation for name in self.key_names for relation in self.columns[name].relations or ()}

    def approximate(self) -> JoinInput:
        """Returns this input without the joins that neither supply its key nor change its distribution."""
        required = self._find_key_relations()
        for relation in reversed(self.relations):
            if relation in required or not relation.preserves_distribution or relation is self.relations[0]:
                required |= {relation, *relation.dependencies}
        relations = [relation for relation in self.relations if relation in required]
        filters = [term for term in self.filters if term.reads_only(relations)]
        columns = {name: term for name, term in self.columns.items() if term.reads_only(relations)}
        return JoinInput(self.chain, relations, filters, self.key_names, columns)

    def find_table_name(self) -> str:
        """Returns the name of the catalog table that has the key as plain columns, or "" if there is none."""
        node = self.relations[0].node
        is_plain_key = all(self.columns[name].column_name == name for name in self.key_names)
        if len(self.relations) > 1 or not isinstance(node, exp.Table) or not is_plain_key:
            return ""
        if not isinstance(node.this, exp.Identifier) or (not node.db and self.chain.scope.is_cte(node.name)):
            return ""
        return ".".join(part.name for part in node.parts)

    def resolve(self) -> DataFrame:
        select_list = ", ".join(f"{term.text} AS `{name}`" for name, term in self.columns.items())
        from_clause = self.chain.format_from_clause(self.relations)
        query = f"SELECT {self._format_hints()}{select_list}\nFROM {from_clause}"
        if self.filters:
            query += "\nWHERE " + " AND ".join(term.text for term in self.filters)
        return self.chain.scope.resolve_query(query)

    def _format_hints(self) -> str:
        """Returns the join hints of the SELECT that name one of `relations`."""
        comment = self.chain.select.args.get("hint")
        names = {relation.name.lower() for relation in self.relations}
        hints = [
            f"{hint.name}({quote_identifier(argument.name)})"
            for hint in (comment.expressions if comment else ())
            if isinstance(hint, exp.Expression) and hint.name.upper() in _JOIN_HINTS
            for argument in hint.expressions
            if argument.name.lower() in names
        ]
        return f"/*+ {', '.join(hints)} */ " if hints else ""

    def substitute_columns(self, expression: str, extra_columns: dict[str, str] | None = None) -> str:
        """Returns the server's `expression`, with the statement's text for each quoted column name."""
        texts = {name: term.text for name, term in self.columns.items()} | (extra_columns or {})
        return re.sub(r"'(?:\\.|[^'\\])*'|`(\w+)`", lambda m: texts[m[1]] if m[1] else m[0], expression)

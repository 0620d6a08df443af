"""Edits a SELECT so that one of its joins runs with the hints and salts of a Plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from unskew._constants import SPLICE_COPY_COLUMN
from unskew._sql.join_chain import JoinChain, JoinSite, Relation, Term
from unskew._sql.join_input import JoinInput, format_column, format_identifier
from unskew._sql.syntax import Span, UnsupportedError, get_keyword_span, get_span
from unskew.v1.plans_pb2 import Plan

_SIDES = ("left", "right")


def find_hint_target(chain: JoinChain, site: JoinSite, side: str) -> str:
    """Returns the name by which a hint refers to `side` of `site`, or "" if it cannot have a hint."""
    if chain.relations != chain.written_order:
        return ""  # Spark does not reorder a join with a hint, and would run a Cartesian product
    if side == "right":
        return site.right.name
    return site.left[0].name if len(site.left) == 1 else ""


@dataclass
class Splice:
    """Applies `plan` to `site`. Every name that it adds starts with `prefix`."""

    chain: JoinChain
    site: JoinSite
    inputs: Sequence[JoinInput]
    plan: Plan
    prefix: str

    def apply(self) -> None:
        document, plan = self.chain.scope.document, self.plan
        hint, side = ("BROADCAST", plan.broadcast) if plan.broadcast else ("SHUFFLE_HASH", plan.shuffle_hash)
        if side and (target := find_hint_target(self.chain, self.site, side)):
            document.append(
                get_keyword_span(self.chain.select), f" /*+ {hint}({format_identifier(target)}) */"
            )
        if plan.distinct_right:
            self._deduplicate_right()
        if not plan.splice:
            return
        # These joins read the inputs' text, which the salts' edits change.
        copy_filters = [self._format_copy_filter(side) for side in (0, 1) if plan.splice[side].is_hot]
        salts = [self._add_salt(side) for side in (0, 1)]
        right = self.site.right
        assert right.join
        join_span = get_span(right.join)
        if right.using:
            document.replace(Span(join_span.end - 1, join_span.end), f", {self.prefix}salt)")
        elif right.on:
            document.append(get_span(right.on), f" AND {salts[0]} = {salts[1]}")
        else:
            assert self.chain.where
            document.append(get_span(self.chain.where), f" AND {salts[0]} = {salts[1]}")
            relations = self._find_salt_relations(0, salts[0]) | {right}
            self.chain.filters.append(Term(f"{salts[0]} = {salts[1]}", frozenset(relations)))
            right.dependencies |= relations
        for text in copy_filters:
            document.append(join_span, document.get_separator(join_span.start) + text)

    def _find_salt_relations(self, side: int, salt: str) -> set[Relation]:
        """Returns the relations of the key of `side`, and of its other columns that occur in `salt`."""
        join_input = self.inputs[side]
        terms = (
            term
            for name, term in join_input.columns.items()
            if name in join_input.key_names or term.text in salt
        )
        return {relation for term in terms for relation in term.relations or ()}

    def _add_salt(self, side: int) -> str:
        """Adds the columns that the salt of `side` requires, and returns the salt's expression."""
        splice, join_input = self.plan.splice[side], self.inputs[side]
        copy_name = f"{self.prefix}{_SIDES[side]}_copy"
        salt = join_input.substitute_columns(splice.salt, {SPLICE_COPY_COLUMN: copy_name})
        if splice.copy_generator:
            self._add_column(side, join_input.substitute_columns(splice.copy_generator), copy_name)
        if splice.is_hot:
            # NULL exactly where this side is an outer join's padding.
            self._add_column(side, "true", f"{self.prefix}{_SIDES[side]}_present")
        if self.site.right.using:
            self._add_column(side, salt, f"{self.prefix}salt")
        return salt

    def _add_column(self, side: int, expression: str, name: str) -> None:
        """Adds the column `name` to `side`, by a subquery for one relation or else by a LATERAL join."""
        document, right = self.chain.scope.document, self.site.right
        relations = [right] if side else self.site.left
        if side == 0 and right.is_implicit:  # Spark reorders these joins, so only a relation can be edited
            relations = list(self._find_salt_relations(0, ""))
            if len(relations) > 1 or any(r.how != "inner" for r in self.site.left):
                raise UnsupportedError(
                    "a comma join whose replicated key reads several tables; write it with JOIN and ON"
                )
        if len(relations) == 1:
            self._wrap_relation(relations[0], f"*, {expression} AS {name}")
            return
        assert right.join
        span = get_span(right.join)
        subquery = f"CROSS JOIN LATERAL (SELECT {expression} AS {name})"
        if expression.startswith("explode("):
            subquery = f"CROSS JOIN LATERAL {expression} AS {name}_table({name})"
        document.prepend(span, subquery + document.get_separator(span.start))

    def _wrap_relation(self, relation: Relation, select_list: str) -> None:
        span = get_span(relation.node)
        self.chain.scope.document.prepend(span, f"(SELECT {select_list} FROM ")
        self.chain.scope.document.append(
            span, f") AS {format_identifier(relation.name)}" if relation.name else ")"
        )

    def _deduplicate_right(self) -> None:
        """Reduces the right side of a semi or anti join to the distinct values of its key's columns."""
        right = self.site.right
        names = (
            {identifier.name.lower() for identifier in right.on.find_all(exp.Identifier)}
            if right.on
            else set()
        )
        columns = [name for name in right.columns if name.lower() in names or right.merges_column(name)]
        self._wrap_relation(right, "DISTINCT " + ", ".join(format_column(right, name) for name in columns))

    def _format_copy_filter(self, side: int) -> str:
        """Returns the anti join that removes the unmatched copies of the side opposite the salted `side`.

        Its right side has the first copy to remove for each hot key: 1, and also 0 if `side` has the key.
        """
        splice, join_input, other = self.plan.splice[side], self.inputs[side], 1 - side
        keys = [join_input.substitute_columns(key) for key in splice.key]
        names = [f"{self.prefix}key{i + 1}" for i in range(len(keys))]
        predicates = [
            f"({join_input.substitute_columns(splice.is_hot)})",
            *(term.text for term in self.site.on_filters[side]),
        ]
        rows = ", ".join(f"({literals}, 1)" for literals in splice.hot_keys)
        table = (
            f"SELECT DISTINCT {', '.join(keys)}, 0 "
            f"FROM {self.chain.format_from_clause(join_input.relations)} "
            f"WHERE {' AND '.join(predicates)} UNION ALL VALUES {rows}"
        )
        operator = "<=>" if self.site.null_safe else "="
        other_keys = map(self.inputs[other].substitute_columns, self.plan.splice[other].key)
        conditions = [f"{key} {operator} {name}" for key, name in zip(other_keys, names, strict=True)]
        conditions += [
            f"{self.prefix}{_SIDES[side]}_present IS NULL",
            f"{self.prefix}{_SIDES[other]}_copy >= {self.prefix}first",
        ]
        alias = f"{self.prefix}hot"
        return (
            f"LEFT ANTI JOIN (SELECT /*+ BROADCAST({alias}) */ * FROM ({table}) "
            f"AS {alias}({', '.join(names)}, {self.prefix}first)) ON {' AND '.join(conditions)}"
        )

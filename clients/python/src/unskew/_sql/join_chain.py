"""Models the FROM clause of one SELECT as a left-deep chain of joins, and finds each join's keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from unskew._keys import quote_identifier
from unskew._sql.scope import Scope
from unskew._sql.syntax import UnsupportedError, get_span, has_span, list_conjuncts


@dataclass(eq=False)
class Relation:
    """A table or subquery in a FROM clause. `join` joins it to the earlier ones, if there are any."""

    scope: Scope
    node: exp.Expression
    join: exp.Join | None = None
    preserves_distribution: bool = False
    """Whether the join returns about one row for each left row, so that a profile may omit it."""
    dependencies: set[Relation] = field(default_factory=set)
    """The relations that the join's condition reads."""

    @cached_property
    def columns(self) -> list[str]:
        """The column names before any edit of the enclosing SELECT."""
        return self.scope.resolve_query(f"SELECT * FROM {self.scope.render(self.node)}").columns

    @property
    def name(self) -> str:
        """The qualifier of the relation's columns, which is empty for a subquery with no alias."""
        return self.node.alias or (self.node.name if isinstance(self.node, exp.Table) else "")

    @property
    def how(self) -> str:
        if self.join and self.join.kind in ("SEMI", "ANTI"):
            return self.join.kind.lower()
        return (self.join.side.lower() if self.join else "") or "inner"

    @property
    def using(self) -> list[str]:
        return [name.name for name in self.join.args.get("using") or ()] if self.join else []

    @property
    def on(self) -> exp.Expression | None:
        on = self.join.args.get("on") if self.join else None
        return on if has_span(on) else None

    @property
    def is_implicit(self) -> bool:
        """Whether the join has no condition of its own, as after a comma, so that WHERE has its keys."""
        is_plain = not (self.join and self.join.method) and not isinstance(self.node, exp.Lateral)
        return is_plain and self.how == "inner" and not (self.on or self.using)

    def has_column(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.columns)

    def merges_column(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.using)


@dataclass(frozen=True)
class Term:
    """An expression. `relations` is None unless it reads only columns of this FROM clause."""

    text: str
    relations: frozenset[Relation] | None
    column_name: str | None = None
    """The name of the top-level column that the expression is, if it is one."""

    def reads_only(self, relations: Sequence[Relation]) -> bool:
        return bool(self.relations) and set(self.relations or ()) <= set(relations)


@dataclass
class JoinSite:
    """The equi-join of the relations `left` with `right`."""

    left: list[Relation]
    right: Relation
    keys: list[tuple[Term, Term]]
    null_safe: bool = False
    has_extra_condition: bool = False
    on_filters: tuple[list[Term], list[Term]] = field(default_factory=lambda: ([], []))
    """The predicates of ON that Spark applies to each side before the join."""


class JoinChain:
    """The relations of `select`, in the order in which Spark joins them."""

    def __init__(self, scope: Scope, select: exp.Select) -> None:
        self.scope = scope
        self.select = select
        self.written_order = [Relation(scope, select.args["from_"].this)]
        self.written_order += [Relation(scope, join.this, join) for join in select.args.get("joins") or ()]
        for relation in self.written_order:
            if isinstance(relation.node, exp.Lateral):
                raise UnsupportedError("a LATERAL join")
        self.where: exp.Expression | None = where.this if (where := select.args.get("where")) else None
        visible = [r for r in self.written_order if r.how not in ("semi", "anti")]
        self._where_conjuncts = [
            (node, self.parse_term(node, visible)) for node in list_conjuncts(self.where)
        ]
        self.filters = [term for _, term in self._where_conjuncts]
        """The conjuncts of WHERE, including those that edits have added."""
        self.relations = self._reorder_implicit_joins()

    @cached_property
    def identifiers(self) -> set[str]:
        """The lowercase identifiers that occur anywhere in the SELECT."""
        return {identifier.name.lower() for identifier in self.select.find_all(exp.Identifier)}

    def parse_term(self, node: exp.Expression, visible: Sequence[Relation]) -> Term:
        """Returns the Term for `node`, whose columns belong to the relations `visible`."""
        text = self.scope.render(node)
        if not isinstance(node, exp.Column | exp.Paren):
            text = f"({text})"
        owners = [self._find_owners(column, visible) for column in node.find_all(exp.Column)]
        if node.find(exp.Query) or not all(relations for relations, _ in owners):
            return Term(text, None)
        is_top_level = isinstance(node, exp.Column) and owners[0][1]
        relations = frozenset(relation for relations, _ in owners for relation in relations)
        return Term(text, relations, node.name if is_top_level else None)

    def _find_owners(self, column: exp.Column, visible: Sequence[Relation]) -> tuple[list[Relation], bool]:
        """Returns the relations that `column` reads, and whether it is a top-level column."""
        names = [part.name for part in column.parts]
        for index, qualifier in enumerate(names[:-1]):
            for relation in visible:
                if relation.name.lower() == qualifier.lower() and relation.has_column(names[index + 1]):
                    return [relation], index + 2 == len(names)
        owners = [relation for relation in visible if relation.has_column(names[0])]
        # USING merges a column of several relations. Except after a right or full join, it is the first's.
        has_first_value = all(owner.how not in ("right", "full") for owner in owners[1:])
        return owners[:1] if has_first_value else owners, len(names) == 1

    def _reorder_implicit_joins(self) -> list[Relation]:
        """Orders the leading implicit joins as Spark does: the next is the first with a join condition."""
        written = self.written_order
        count = next((i for i, relation in enumerate(written) if not relation.is_implicit), len(written))
        ordered, pending = written[:1], written[1:count]

        def has_condition(relation: Relation) -> bool:
            return any(
                term.reads_only([*ordered, relation])
                and not term.reads_only(ordered)
                and not term.reads_only([relation])
                for term in self.filters
            )

        while pending:
            ordered.append(next(filter(has_condition, pending), pending[0]))
            pending.remove(ordered[-1])
        return ordered + written[count:]

    def can_filter_before(self, index: int) -> bool:
        """Returns whether WHERE may be applied to the result of the first `index` relations."""
        return all(relation.how not in ("right", "full") for relation in self.relations[index:])

    def describe_join(self, index: int) -> JoinSite | None:
        """Returns the join of `self.relations[index]` with the earlier relations, or None for a cross join.

        Raises UnsupportedError if the join has a condition but no equality between its sides.
        """
        left, right = self.relations[:index], self.relations[index]
        visible = [relation for relation in left if relation.how not in ("semi", "anti")]
        right.dependencies = set(left)
        if right.join and right.join.method:
            raise UnsupportedError(f"a {right.join.method} join")
        if right.using:
            columns = [exp.column(name) for name in right.using]
            keys = [
                tuple(
                    Term(quote_identifier(c.name), frozenset(self._find_owners(c, side)[0]), c.name)
                    for side in (visible, [right])
                )
                for c in columns
            ]
            right.dependencies = {relation for key in keys for relation in key[0].relations or ()}
            return JoinSite(left, right, [(a, b) for a, b in keys])
        if right.is_implicit:
            conjuncts = [
                (node, term)
                for node, term in self._where_conjuncts
                if self.can_filter_before(index)
                and term.reads_only([*left, right])
                and not term.reads_only(left)
                and not term.reads_only([right])
            ]
        else:
            conjuncts = [
                (node, self.parse_term(node, [*visible, right])) for node in list_conjuncts(right.on)
            ]
        if all(term.relations is not None for _, term in conjuncts):
            right.dependencies = {relation for _, term in conjuncts for relation in term.relations or ()}
        return self._classify_conjuncts(JoinSite(left, right, []), conjuncts, visible)

    def _classify_conjuncts(
        self, site: JoinSite, conjuncts: list[tuple[exp.Expression, Term]], visible: list[Relation]
    ) -> JoinSite | None:
        """Divides `conjuncts` into the keys, the filters and the extra condition of `site`."""
        how = site.right.how
        keys: dict[type, list[tuple[Term, Term]]] = {exp.EQ: [], exp.NullSafeEQ: []}
        for node, term in conjuncts:
            if type(node) in keys and (key := self._parse_key(node, visible, site.right)):
                keys[type(node)].append(key)
            elif term.reads_only(site.left) and how in ("inner", "right", "semi"):
                site.on_filters[0].append(term)
            elif term.reads_only([site.right]) and how in ("inner", "left"):
                site.on_filters[1].append(term)
            else:
                site.has_extra_condition = True
        site.keys = keys[exp.EQ] or keys[exp.NullSafeEQ]
        site.null_safe = not keys[exp.EQ]
        site.has_extra_condition |= all(keys.values())
        if site.keys:
            return site
        if any(isinstance(node, exp.Or) for node, _ in conjuncts):
            raise UnsupportedError(
                "an OR of conditions, which Spark runs as a nested-loop join; "
                "write it as a UNION of one join for each equality"
            )
        if any(term.relations != frozenset() for _, term in conjuncts):
            raise UnsupportedError(
                "a condition with no equality between the sides, which Spark runs as a nested-loop join"
            )
        return None

    def _parse_key(
        self, equality: exp.Expression, left: list[Relation], right: Relation
    ) -> tuple[Term, Term] | None:
        """Returns the operand of `equality` that reads `left` and the one that reads `right`, or None."""
        operands = [equality.this, equality.expression]
        # Spark reads `a = b IS NULL` as `(a = b) IS NULL`, and sqlglot as `a = (b IS NULL)`.
        if any(isinstance(node, exp.Predicate | exp.Not | exp.Escape | exp.RegexpLike) for node in operands):
            return None
        a, b = (self.parse_term(node, [*left, right]) for node in operands)
        return next(
            ((x, y) for x, y in ((a, b), (b, a)) if x.reads_only(left) and y.reads_only([right])), None
        )

    def format_from_clause(self, relations: Sequence[Relation]) -> str:
        """Returns the edited text that joins `relations`, the first of which must be the chain's first."""
        parts = [self.scope.render(relations[0].node)]
        for relation in relations[1:]:
            assert relation.join
            is_comma = relation.is_implicit
            parts.append(
                f"CROSS JOIN {self.scope.render(relation.node)}"
                if is_comma
                else self.scope.render(relation.join)
            )
        return "\n".join(parts)

    def find_line_number(self, relation: Relation) -> int:
        return self.scope.document.find_line_number(get_span(relation.node).start)

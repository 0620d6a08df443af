"""Keeps the columns that a Splice adds out of the output of a SELECT."""

from __future__ import annotations

import re
from collections import Counter

from sqlglot import exp

from unskew._keys import quote_identifier
from unskew._sql.join_chain import JoinChain
from unskew._sql.join_input import format_column
from unskew._sql.syntax import UnsupportedError, get_span, walk_scope


def check_stars(select: exp.Select) -> None:
    """Raises UnsupportedError if `select` reads all its columns other than by a * in its select list."""
    for node in walk_scope(select):
        if isinstance(node, exp.Pivot):
            raise UnsupportedError("PIVOT or UNPIVOT, which would read an added column")
        if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count):
            parent = node.parent.parent if isinstance(node.parent, exp.Column) else node.parent
            if parent is not select:
                raise UnsupportedError("* as a function's argument, which would read an added column")


def hide_added_columns(chain: JoinChain, prefix: str) -> None:
    """Edits each * in the select list to omit the columns whose names start with `prefix` and a digit."""
    is_added = re.compile(rf"{prefix}\d").match
    scope = chain.scope
    lateral_views = "\n".join(map(scope.render, chain.select.args.get("laterals") or ()))
    from_clause = f"{chain.format_from_clause(chain.written_order)}\n{lateral_views}"
    for star in chain.select.expressions:
        if not isinstance(star.this if isinstance(star, exp.Column) else star, exp.Star):
            continue
        text = scope.render(star)
        columns = scope.resolve_query(f"SELECT {text} FROM {from_clause}").columns
        if not (added := ", ".join(name for name in columns if is_added(name))):
            continue
        if text.endswith(")"):  # it already has an EXCEPT list
            text = f"{text[:-1]}, {added})"
        elif not scope.spark.version.startswith("3."):
            text += f" EXCEPT ({added})"
        else:
            text = ", ".join(
                _list_references(chain, text[:-1], [name for name in columns if not is_added(name)])
            )
        scope.document.replace(get_span(star), text)


def _list_references(chain: JoinChain, qualifier: str, columns: list[str]) -> list[str]:
    """Returns a reference to each of `columns`, the output of a * that follows the text `qualifier`."""
    references = [qualifier + quote_identifier(name) for name in columns]
    for name, count in Counter(map(str.lower, columns)).items():
        if count == 1:
            continue
        owners = [
            relation
            for relation in chain.written_order
            if relation.has_column(name)
            and relation.how not in ("semi", "anti")
            and not (relation.merges_column(name) and relation.how in ("inner", "left"))
        ]
        if qualifier or len(owners) != count or not all(owner.name for owner in owners):
            raise UnsupportedError(f"* over several columns named {name}, on Spark 3.5")
        indexes = [i for i, column in enumerate(columns) if column.lower() == name]
        for index, owner in zip(indexes, owners, strict=True):
            references[index] = format_column(owner, columns[index])
    return references

"""Obtains the plan for a join of two DataFrames, with a fallback if the request fails."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from unskew import _cache, _steps
from unskew._advice import Advice
from unskew._errors import (
    ConfigurationWarning,
    DeniedError,
    Error,
    FallbackWarning,
    InvalidError,
    NotFoundError,
)
from unskew._join import Join
from unskew.v1.joins_pb2 import AdviseJoinRequest
from unskew.v1.plans_pb2 import Plan

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class UnplannableError(InvalidError):
    """Spark can run a join, but unskew cannot plan it."""


class Planned(NamedTuple):
    """`plan` is None for the plain join, and `advice` is None if the server returned none."""

    plan: Plan | None
    advice: Advice | None


class Planner(NamedTuple):
    """Plans with `request_advice`. `server` is the address that the plans in `cache_directory` belong to."""

    request_advice: Callable[[AdviseJoinRequest, Join, Sequence[DataFrame]], Advice | str]
    cache_directory: Path
    server: str
    fallback: bool
    report_unchanged: Callable[[str], None] = lambda reason: None

    def plan_join(self, request: AdviseJoinRequest, join: Join, sides: Sequence[DataFrame]) -> Planned:
        """Returns the plan for `request`, which describes `join` on the inputs `sides`.

        If the request fails and `fallback` is true, emits a warning and returns the cached plan without its
        broadcasts, or no plan on a cache miss. InvalidError is always raised, as UnplannableError if the
        inputs are its cause.
        """
        request.stored_only = request.only_if_skewed = True
        has_table = request.left.table or request.right.table
        cache_entry = _cache.CachedPlan(self.cache_directory, self.server, request) if has_table else None
        try:
            join.validate_inputs(*sides)
        except InvalidError as error:
            raise UnplannableError(str(error)) from None
        try:
            advice = self.request_advice(request, join, sides)
        except InvalidError as error:
            raise UnplannableError(str(error)) if join.has_irregular_keys(*sides) else error from None
        except Error as error:
            if not self.fallback:
                raise
            return Planned(_load_fallback(error, cache_entry, request.left.stable), None)
        if isinstance(advice, str):
            self.report_unchanged(advice)
            return Planned(None, None)
        if cache_entry and any(side.revision for side in advice.message.inputs):
            cache_entry.save(advice.plan)
        return Planned(_steps.exempt_stable_inputs(advice), advice)


def _load_fallback(error: Error, cache_entry: _cache.CachedPlan | None, is_stable: bool) -> Plan | None:
    """Warns of `error`, and returns the plan in `cache_entry` without its broadcasts, if it is safe."""
    cached_plan = cache_entry.load() if cache_entry else None
    plan = _steps.remove_broadcasts(cached_plan.message) if cached_plan else None
    if plan and plan.reads_twice and not is_stable:
        plan = None  # the inputs may differ from those that the server found deterministic
    substitute = "the last good plan, without its broadcast" if plan else "the plain join"
    if isinstance(error, DeniedError | NotFoundError):
        message = f"configuration error, which retrying will not fix: {error}; using {substitute}"
        warnings.warn(message, ConfigurationWarning, stacklevel=5)
    else:
        warnings.warn(f"{error}; using {substitute}", FallbackWarning, stacklevel=5)
    return plan

"""Caches the last successful plan of each join on disk, as a fallback for a failed advice request."""

import contextlib
import hashlib
import os
from pathlib import Path

from unskew._advice import Plan
from unskew._errors import InvalidError
from unskew.v1.joins_pb2 import AdviseJoinRequest


class CachedPlan:
    """The cache entry of one join. An entry that cannot be read or written is treated as a miss."""

    def __init__(self, directory: Path, server: str, request: AdviseJoinRequest) -> None:
        cache_key = AdviseJoinRequest()
        cache_key.CopyFrom(request)
        # max_age and conf affect a plan's performance but not its correctness, so they are
        # excluded from the cache key.
        cache_key.ClearField("max_age")
        cache_key.ClearField("conf")
        digest = hashlib.sha256(server.encode() + b"\0" + cache_key.SerializeToString(deterministic=True))
        self._path = directory / f"{digest.hexdigest()}.json"

    def load(self) -> Plan | None:
        try:
            return Plan.load(self._path)
        except (OSError, InvalidError):
            return None

    def save(self, plan: Plan) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            plan.save(self._path)


def get_default_directory() -> Path:
    # Unlike Path.expanduser, os.path.expanduser does not raise if the home directory is unknown.
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("UNSKEW_PLAN_CACHE") or Path(home, "unskew", "plans"))

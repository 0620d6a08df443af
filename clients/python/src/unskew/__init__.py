"""Detects skewed join keys in Spark, and rewrites the join to distribute their rows.

    client = unskew.Client()
    joined = client.join(orders, customers, on="customer_id", how="left")

A Client is thread-safe.
"""

from unskew._advice import Advice, Plan
from unskew._client import Client
from unskew._diagnosis import Diagnosis, Finding
from unskew._errors import (
    ConfigurationWarning,
    DeniedError,
    Error,
    FallbackWarning,
    InvalidError,
    JoinWarning,
    NotFoundError,
    RefusedError,
    StaleError,
    UnavailableError,
    VerificationError,
)
from unskew._profile import HotKey, Profile
from unskew._rewrite import Change, Note, Rewrite
from unskew._steps import apply

__all__ = [
    "Advice",
    "Change",
    "Client",
    "ConfigurationWarning",
    "DeniedError",
    "Diagnosis",
    "Error",
    "FallbackWarning",
    "Finding",
    "HotKey",
    "InvalidError",
    "JoinWarning",
    "NotFoundError",
    "Note",
    "Plan",
    "Profile",
    "RefusedError",
    "Rewrite",
    "StaleError",
    "UnavailableError",
    "VerificationError",
    "apply",
]

"""Defines the client's exception and warning classes."""


class Error(Exception):
    """The base class of all unskew exceptions."""


class InvalidError(Error, ValueError):
    """The request or its data is invalid, so a retry cannot succeed."""


class RefusedError(Error):
    """The request is valid, but unsafe for the current data. The message names the option to change."""


class NotFoundError(Error, LookupError):
    """The requested table, key or revision does not exist."""


class StaleError(Error):
    """The profile is older than `max_age`."""


class DeniedError(Error):
    """The token is missing or invalid, or has no permission for the operation."""


class UnavailableError(Error):
    """The server is unreachable, or the call timed out."""


class VerificationError(Error):
    """A plan's output differs from the plain join's."""


class JoinWarning(UserWarning):
    """A warning that a join is correct but may be slow, for example because of its output size."""


class FallbackWarning(JoinWarning):
    """A warning that the advice request failed, so the cached plan or the plain join was used."""


class ConfigurationWarning(FallbackWarning):
    """A FallbackWarning caused by the token or a name in `tables`, which retrying does not resolve."""

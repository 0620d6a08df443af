"""Locates a Spark event log, and encodes a local one for upload."""

from __future__ import annotations

import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

from unskew._errors import InvalidError
from unskew.v1.diagnoses_pb2 import DiagnoseApplicationRequest, DiagnoseUploadRequest

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_CHUNK_BYTES = 1 << 20


def locate_log(log: str | os.PathLike[str] | SparkSession) -> tuple[str, str]:
    """Returns the location of `log` and, if `log` is a session, the ID of its application."""
    if isinstance(log, str | os.PathLike):
        return _remove_file_scheme(os.fspath(log)), ""
    if str(log.conf.get("spark.eventLog.enabled", "false")).lower() != "true":
        raise InvalidError(
            "the session writes no event log; start it with spark.eventLog.enabled=true and "
            "spark.eventLog.dir, or pass the path of a log"
        )
    # Spark writes events asynchronously. A Connect session has no access to the listener bus.
    if (context := getattr(log, "__dict__", {}).get("_jsc")) is not None:
        context.sc().listenerBus().waitUntilEmpty()
    directory = str(log.conf.get("spark.eventLog.dir", "/tmp/spark-events"))
    return _remove_file_scheme(directory), str(log.conf.get("spark.app.id"))


def _remove_file_scheme(location: str) -> str:
    return location.removeprefix("file://").removeprefix("file:")


def encode_requests(path: Path, options: DiagnoseApplicationRequest) -> Iterator[bytes]:
    """Yields the serialized DiagnoseUploadRequests for the file `path`, or for a zip of the directory."""
    yield DiagnoseUploadRequest(options=options).SerializeToString()
    with _create_archive(path, options.application_id) if path.is_dir() else path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield DiagnoseUploadRequest(data=chunk).SerializeToString()


def _create_archive(directory: Path, application_id: str) -> IO[bytes]:
    """Returns a temporary zip archive of the files in `directory` whose names contain `application_id`."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with zipfile.ZipFile(file, "w") as archive:
        for path in directory.rglob("*"):
            if path.is_file() and application_id in path.name:
                archive.write(path, path.relative_to(directory))
    file.seek(0)
    return file

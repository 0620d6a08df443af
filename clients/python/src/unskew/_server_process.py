"""Runs a private server as a child process."""

import json
import os
import secrets
import subprocess
import tempfile
import weakref
from pathlib import Path

from unskew._errors import UnavailableError


def get_binary_path() -> str:
    return os.environ.get("UNSKEW_BINARY") or str(Path(__file__).parent / "bin" / "unskew")


class ServerProcess:
    """A child server process on loopback that requires a random token, and exits with its parent."""

    def __init__(self, db: str | Path | None) -> None:
        self.token = secrets.token_urlsafe()
        scratch = tempfile.TemporaryDirectory(prefix="unskew-")
        log = Path(scratch.name, "log")
        command = [get_binary_path(), "serve", "--json", "--exit-with-stdin", "--grpc=127.0.0.1:0", "--http="]
        command += [f"--db={db or Path(scratch.name, 'unskew.db')}", "--data-root=.", "--data-root=/"]
        command += ["--data-root=s3://"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("UNSKEW_")}
        try:
            with log.open("wb") as errors:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    env=environment | {"UNSKEW_TOKEN": self.token},
                    start_new_session=True,  # so that a notebook's SIGINT does not reach the server
                )
        except OSError as error:
            scratch.cleanup()
            raise UnavailableError(f"cannot start unskew: {error}") from None
        self.close = weakref.finalize(self, _stop_process, process, scratch, os.getpid())

        assert process.stdout is not None
        address_line = process.stdout.readline()
        if not address_line:
            reason = log.read_text(errors="replace").strip()
            self.close()
            raise UnavailableError(f"cannot start unskew: {reason}")
        self.address: str = json.loads(address_line)["grpc"]


def _stop_process(
    process: "subprocess.Popen[bytes]", scratch: "tempfile.TemporaryDirectory[str]", owner_pid: int
) -> None:
    if os.getpid() == owner_pid:  # a forked process must not stop its parent's server
        process.terminate()
        process.communicate()
        scratch.cleanup()

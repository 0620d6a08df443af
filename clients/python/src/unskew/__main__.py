"""Implements the `unskew` command by executing the bundled binary, except for `unskew rewrite`."""

import os
import sys

from unskew._rewrite_command import run_command
from unskew._server_process import get_binary_path


def main() -> None:
    if sys.argv[1:2] == ["rewrite"]:
        sys.exit(run_command(sys.argv[2:]))
    os.execv(get_binary_path(), ["unskew", *sys.argv[1:]])


if __name__ == "__main__":
    main()

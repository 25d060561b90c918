"""The `graphlode` command."""

import signal
import sys

from graphlode._native import run_command_line


def main() -> None:
    # Python's handler would only set a flag, which nothing reads while the command runs.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run_command_line(["graphlode", *sys.argv[1:]]))


if __name__ == "__main__":
    main()

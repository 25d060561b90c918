"""The browser's server, in the background."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping
from typing import Self

from .commands import CommandRunner
from .errors import UsageError, warn
from .pool import pool


class Server:
    """Serves the pages of a store until it is closed or this process ends.

    Attributes:
        url: The address of the first page, with the access token.
    """

    def __init__(self, runner: CommandRunner, options: Mapping[str, object]) -> None:
        runner.check_open()
        arguments = runner.build_arguments(["serve"], [], options)
        # A temporary database lives as long as its runner.
        self._runner, self._worker = runner, pool.start_worker()
        try:
            self._worker.start_task("run_command", *arguments)
            self.url = self._wait_for_url()
        except BaseException:
            self.close()
            raise

    def _wait_for_url(self) -> str:
        while message := self._worker.receive_message():
            if message[0] == "done":
                self._runner.raise_error(message[1])
                continue
            if message[0] == "rejected":
                raise UsageError(message[1])
            text, messages = message[2]
            if url := re.search(r"http://\S+", text):
                for warning in messages:
                    warn(warning)
                return url[0]
        raise self._worker.create_exit_error()

    def close(self) -> None:
        """Stops the server."""
        self._worker.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<graphlode.Server at {self.url}>"

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self.url)}" target="_blank">Browse the graphs and results</a>'

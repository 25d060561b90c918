"""The progress of a long operation."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

DISPLAY_DELAY_SECONDS = 0.5
MAX_LINE_LENGTH = 79


class Progress(NamedTuple):
    """The current stage. `total_steps` is None if the number of its steps is unknown."""

    stage: str
    completed_steps: int
    total_steps: int | None


ProgressCallback = Callable[[Progress], object]


class ProgressLine:
    """One line on standard error, which is overwritten."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._text = ""

    def show_progress(self, progress: Progress) -> None:
        seconds = time.monotonic() - self._start_time
        if seconds >= DISPLAY_DELAY_SECONDS:
            share = f"{min(progress.completed_steps / progress.total_steps, 1):.0%} " if progress.total_steps else ""
            self.write_text(f"[{seconds:.0f} s] {share}{progress.stage}"[:MAX_LINE_LENGTH])

    def write_text(self, text: str) -> None:
        if text != self._text:
            print("\r" + text.ljust(len(self._text)), end="" if text else "\r", file=sys.stderr, flush=True)
            self._text = text


@contextlib.contextmanager
def open_progress_display(setting: bool | ProgressCallback | None) -> Iterator[ProgressCallback]:
    """`setting` is the argument `progress` of `connect`."""
    if setting is None:
        setting = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if setting is True:
        line = ProgressLine()
        try:
            yield line.show_progress
        finally:
            line.write_text("")
    else:
        yield setting or (lambda _: None)

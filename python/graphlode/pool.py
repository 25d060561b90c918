"""The worker processes of this process, and its temporary directories."""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, BinaryIO, cast

from .errors import UsageError, WorkerError
from .progress import Progress, ProgressCallback
from .worker import Message, receive_message, send_message

if TYPE_CHECKING:
    from ._native import Outcome

logger = logging.getLogger("graphlode")

# A worker that has run for longer is replaced, so that its memory returns to the system.
MAX_REUSE_SECONDS = 0.25
MAX_IDLE_WORKER_COUNT = 4

# `-S` and `-P` leave only the standard library on the path, and the first argument adds this package.
WORKER_SCRIPT = "import sys; sys.path.append(sys.argv.pop(1)); from graphlode.worker import main; main()"

LOG_PREFIX = re.compile(r"^ *[\d.]+s +WARN ")


class Worker:
    """The parent's end of a worker process."""

    def __init__(self, temporary_root: str) -> None:
        descriptor, self._log_path = tempfile.mkstemp(".log", dir=temporary_root)
        package_parent = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        with open(descriptor, "wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-S", "-P", "-c", WORKER_SCRIPT, package_parent, temporary_root],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        self._input, self._output = cast(BinaryIO, self.process.stdin), cast(BinaryIO, self.process.stdout)
        self._log = open(self._log_path, encoding="utf-8", errors="replace")  # noqa: SIM115

    def start_task(self, method: str, *arguments: object) -> None:
        """Calls that method of a `_native.Task`, in the working directory and the environment of this process."""
        self.send_message("run", method, arguments, os.getcwd(), dict(os.environ))

    def send_message(self, *message: object) -> None:
        # If the worker has ended, `receive_message` reports it.
        with contextlib.suppress(BrokenPipeError):
            send_message(self._input, *message)

    def receive_message(self) -> Message | None:
        """Waits for the next message, and logs what the worker has written to standard error."""
        message = receive_message(self._output)
        for line in self._log.readlines():
            logger.warning("%s", LOG_PREFIX.sub("", line.rstrip()))
        return message

    def create_exit_error(self) -> WorkerError:
        status = self.process.wait()
        cause = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
        return WorkerError(f"the worker process ended with {cause}; earlier results are intact")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        for file in (self._input, self._output, self._log):
            with contextlib.suppress(OSError):
                file.close()
        with contextlib.suppress(OSError):
            os.remove(self._log_path)

    def detach_after_fork(self) -> None:
        """Releases this process's copy of the worker's input, whose end tells the worker that its parent has ended."""
        if not self._input.closed:
            with open(os.devnull, "wb") as null_file:
                os.dup2(null_file.fileno(), self._input.fileno(), inheritable=False)
        self.process.returncode = 0


class WorkerPool:
    """Each concurrent call has a worker of its own. One worker always remains, to clean up if this process is killed."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._workers: list[Worker] = []
        self._idle_workers: list[Worker] = []
        self._temporary_root: str | None = None

    def create_directory(self) -> str:
        """Returns a new private directory, which is removed when this process ends at the latest."""
        return tempfile.mkdtemp(dir=self.get_temporary_root())

    def start_worker(self) -> Worker:
        with self._lock:
            self._workers = [worker for worker in self._workers if worker.process.poll() is None]
            self._workers.append(Worker(self.get_temporary_root()))
            return self._workers[-1]

    def take_worker(self) -> Worker:
        with self._lock:
            while self._idle_workers:
                worker = self._idle_workers.pop()
                if worker.process.poll() is None:
                    return worker
                worker.kill()
            return self.start_worker()

    def release_worker(self, worker: Worker, *, is_reusable: bool) -> None:
        with self._lock:
            if is_reusable and len(self._idle_workers) < MAX_IDLE_WORKER_COUNT:
                self._idle_workers.append(worker)
                return
            worker.kill()
            if not self._idle_workers:
                self._idle_workers.append(self.start_worker())

    def shut_down(self) -> None:
        for worker in self._workers:
            worker.kill()
        if self._temporary_root:
            shutil.rmtree(self._temporary_root, ignore_errors=True)

    def reset_after_fork(self) -> None:
        for worker in self._workers:
            worker.detach_after_fork()
        # Finalising the inherited pipes could wait for a lock that another thread of the parent held.
        self._inherited_workers = self._workers
        self._lock, self._workers, self._idle_workers, self._temporary_root = threading.RLock(), [], [], None

    def get_temporary_root(self) -> str:
        with self._lock:
            if self._temporary_root is None or not os.path.isdir(self._temporary_root):
                self._temporary_root = tempfile.mkdtemp(prefix="graphlode-")
            return self._temporary_root


pool = WorkerPool()
atexit.register(pool.shut_down)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.reset_after_fork)


@contextlib.contextmanager
def defer_interrupt() -> Iterator[threading.Event]:
    """The first KeyboardInterrupt only sets the event, so that it cannot cut a message in two. A second one is raised."""
    is_interrupted, outer_handler = threading.Event(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(outer_handler):
        yield is_interrupted
        return

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        try:
            outer_handler(signal_number, frame)
        except KeyboardInterrupt:
            if is_interrupted.is_set():
                raise
            is_interrupted.set()

    signal.signal(signal.SIGINT, handle_signal)
    try:
        yield is_interrupted
    finally:
        signal.signal(signal.SIGINT, outer_handler)


def run_task(
    method: str, *arguments: object, report_progress: ProgressCallback, is_verbose: bool = False
) -> tuple[Outcome | None, bool]:
    """Returns the outcome, and whether a KeyboardInterrupt occurred. Only then can the outcome be None.

    The log level of a worker is that of its first command, so `is_verbose` takes one that is used only once.
    """
    worker, is_reusable, start_time = pool.start_worker() if is_verbose else pool.take_worker(), False, time.monotonic()
    try:
        with defer_interrupt() as is_interrupted:
            worker.start_task(method, *arguments)
            is_cancelled = False
            while (message := worker.receive_message()) and message[0] == "progress":
                report_progress(Progress(*message[1]))
                if is_interrupted.is_set() and not is_cancelled:
                    worker.send_message("cancel")
                    is_cancelled = True
        if message is None and not is_cancelled:
            raise worker.create_exit_error()
        if message and message[0] == "rejected":
            raise UsageError(message[1])
        is_reusable = not is_cancelled and not is_verbose and time.monotonic() - start_time < MAX_REUSE_SECONDS
        return message[1] if message else None, is_interrupted.is_set()
    finally:
        pool.release_worker(worker, is_reusable=is_reusable)

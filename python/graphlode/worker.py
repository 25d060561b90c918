"""The main loop of a worker process, which is the only kind of process that opens databases.

The extension module has its own copy of SQLite. In the user's process it would break the `sqlite3` module's locks: POSIX
locks belong to a process, so the two copies could not exclude each other, and closing a file would drop the locks of both.

The messages are pickled tuples. The worker receives `("run", method, arguments, directory, environment)` and
`("cancel",)`. It answers a request with `("progress", progress, printed)` at intervals, and then `("done", outcome)`
or `("rejected", message)`.
"""

import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any, BinaryIO

from graphlode._native import Task

PROGRESS_INTERVAL_SECONDS = 0.1

# How long a task may take to store its partial results after the parent process has ended.
SHUTDOWN_TIMEOUT_SECONDS = 5

Message = tuple[Any, ...]


def send_message(pipe: BinaryIO, *message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def receive_message(pipe: BinaryIO) -> Message | None:
    """Returns None if the other process has ended."""
    try:
        message: Message = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        return None
    return message


class RequestServer:
    def __init__(self, temporary_root: str) -> None:
        self._temporary_root = temporary_root
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        null_descriptor = os.open(os.devnull, os.O_RDWR)
        os.dup2(null_descriptor, 0)
        os.dup2(null_descriptor, 1)
        self._requests: queue.SimpleQueue[tuple[Task, Message]] = queue.SimpleQueue()
        self._task_lock = threading.Lock()

    def serve_forever(self) -> None:
        """Runs the tasks on the main thread, whose stack is as large as the command line's."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=self._read_messages, daemon=True).start()
        while True:
            self._run_task(*self._requests.get())

    def _read_messages(self) -> None:
        task = Task()
        while message := receive_message(self._input):
            if message[0] == "run":
                task = Task()
                self._requests.put((task, message))
            elif not task.cancel():
                os._exit(0)
        # The parent process has ended, perhaps without running its exit handlers.
        import shutil

        if task.cancel():
            self._task_lock.acquire(timeout=SHUTDOWN_TIMEOUT_SECONDS)
        shutil.rmtree(self._temporary_root, ignore_errors=True)
        os._exit(0)

    def _run_task(self, task: Task, request: Message) -> None:
        _, method, arguments, directory, environment = request
        os.chdir(directory)
        os.environ.clear()
        os.environ.update(environment)
        is_done = threading.Event()
        reporter = threading.Thread(target=self._report_progress, args=(task, is_done), daemon=True)
        reporter.start()
        with self._task_lock:
            try:
                answer = "done", getattr(task, method)(*arguments)
            except UnicodeError as error:
                answer = "rejected", f"an argument is not valid text: {error}"
        is_done.set()
        reporter.join()
        self._send_message(*answer)

    def _report_progress(self, task: Task, is_done: threading.Event) -> None:
        while not is_done.wait(PROGRESS_INTERVAL_SECONDS):
            self._send_message("progress", task.get_progress(), task.get_printed())

    def _send_message(self, *message: object) -> None:
        try:
            send_message(self._output, *message)
        except BrokenPipeError:
            pass  # `_read_messages` ends the process.


def main() -> None:
    RequestServer(sys.argv[1]).serve_forever()

"""`lock_scenarios.py SCENARIO JOURNAL_MODE DESIGN` exits with 0 if locks and data survive, and `LOCK_LOST` otherwise.

With the design `in_process`, commands run in this process, as they would in a naive binding.
"""

import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import graphlode
import graphlode.commands
from graphlode._native import Task

LOCK_LOST = 42
PATH = "own.db"
EDGES = [(f"n{source}", f"n{(source * step + 1) % 31}") for source in range(31) for step in range(2, 8)]


def run_task_in_process(method, *arguments, **_):
    return getattr(Task(), method)(*arguments), False


def is_blocked(sql):
    """Whether another process finds the file locked."""
    script = f"import sqlite3; sqlite3.connect({PATH!r}, timeout=0).executescript({sql!r})"
    process = subprocess.run([sys.executable, "-S", "-c", script], capture_output=True, text=True)
    assert process.returncode == 0 or "database is locked" in process.stderr, process.stderr
    return process.returncode != 0


def require_lock(sql):
    if not is_blocked(sql):
        os._exit(LOCK_LOST)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_notes():
    with closing(sqlite3.connect(PATH, timeout=0)) as connection:
        return connection.execute("SELECT * FROM note").fetchall()


def hold_lock_in_python(store, journal_mode):
    """Python holds the write lock while graphlode opens, reads and closes the file."""
    with closing(sqlite3.connect(PATH)) as connection:
        connection.execute("INSERT INTO note VALUES ('uncommitted')")
        assert is_blocked("BEGIN IMMEDIATE")
        assert store.count("a -> b") == len(set(EDGES))
        assert len(store.query("SELECT * FROM note")) == 0
        graphlode.connect().import_graph(PATH, query="SELECT source, target FROM lode_edges")
        require_lock("BEGIN IMMEDIATE")
        connection.commit()
    assert list(store.query("SELECT * FROM note")) == [("uncommitted",)]


def hold_lock_in_graphlode(store, journal_mode):
    """graphlode is writing while Python opens, reads and closes the file."""
    # Another process delays the writer. In a WAL file only a writer can, and graphlode then holds its connection's lock.
    blocking_sql = "BEGIN IMMEDIATE" if journal_mode == "wal" else "BEGIN; SELECT * FROM note"
    script = (
        f"import sqlite3, sys; connection = sqlite3.connect({PATH!r}, isolation_level=None); "
        f"[connection.execute(sql).fetchall() for sql in {blocking_sql.split(';')!r}]; print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as blocker:
        blocker.stdout.readline()
        writer = threading.Thread(target=lambda: store.import_graph(EDGES[1:], graph="second"), daemon=True)
        writer.start()
        wait_until(lambda: list_lock_owners() - {blocker.pid})
        time.sleep(0.5)
        try:
            read_notes()
        except sqlite3.OperationalError as error:
            assert "locked" in str(error)
        if not list_lock_owners() - {blocker.pid}:
            os._exit(LOCK_LOST)
    writer.join()
    assert store.info()["graph"] == ["edges", "second"]


def list_lock_owners():
    """Returns the processes that have a POSIX lock on the database file."""
    with open("/proc/locks") as locks:
        rows = [line.split() for line in locks]
    return {int(row[4]) for row in rows if row[1] == "POSIX" and row[5].endswith(f":{os.stat(PATH).st_ino}")}


def main(scenario, journal_mode, design):
    with closing(sqlite3.connect(PATH)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal_mode}; CREATE TABLE note (text)")
    store = graphlode.connect(PATH)
    store.import_graph(EDGES)
    if design == "in_process":
        graphlode.commands.run_task = run_task_in_process
    {"python": hold_lock_in_python, "graphlode": hold_lock_in_graphlode}[scenario](store, journal_mode)
    with closing(sqlite3.connect(PATH)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA journal_mode").fetchall() == [(journal_mode,)]


if __name__ == "__main__":
    main(*sys.argv[1:])

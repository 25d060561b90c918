"""A file can be open in Python's `sqlite3` module and in graphlode at once."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import lock_scenarios
import pytest

import graphlode


@pytest.mark.skipif(sys.platform != "linux", reason="a scenario reads /proc/locks")
@pytest.mark.parametrize("journal_mode", ["wal", "delete"])
@pytest.mark.parametrize("lock_holder", ["python", "graphlode"])
@pytest.mark.parametrize(("design", "expected_status"), [("worker", 0), ("in_process", lock_scenarios.LOCK_LOST)])
def test_locks_survive_only_with_a_worker(lock_holder, journal_mode, design, expected_status):
    command = [sys.executable, lock_scenarios.__file__, lock_holder, journal_mode, design]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert process.returncode == expected_status, process.stderr


@pytest.mark.parametrize("journal_mode", ["wal", "delete"])
def test_writer_waits_for_a_transaction_of_python(journal_mode, caplog):
    with closing(sqlite3.connect("own.db")) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal_mode}; CREATE TABLE note (text)")
        connection.execute("INSERT INTO note VALUES ('first')")

        def commit_after_warning(_):
            if "waiting for another program" in caplog.text:
                connection.commit()

        store = graphlode.connect("own.db", progress=commit_after_warning)
        store.import_graph(lock_scenarios.EDGES)
        assert not connection.in_transaction
        assert connection.execute("SELECT text, graph FROM note, lode_graphs").fetchall() == [("first", "edges")]

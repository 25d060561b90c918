"""Interrupts, progress, threads, memory and the lifetime of workers and temporary stores."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import ENDLESS_OPTIONS

import graphlode
from graphlode.pool import pool

TIMEOUT_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def mine_until_results(store, action):
    """Starts an endless run, and calls `action` once when it has stored results."""
    pending_actions = [action]

    def observe_progress(progress):
        assert isinstance(progress.stage, str)
        if pending_actions and len(store.query("SELECT 1 FROM lode_pattern LIMIT 1")):
            pending_actions.pop()()

    observed_store = graphlode.connect(store.path, progress=observe_progress)
    return observed_store.mine("trees", time_limit=TIMEOUT_SECONDS, **ENDLESS_OPTIONS)


def test_keyboard_interrupt_keeps_partial_results(store, graph):
    with pytest.raises(KeyboardInterrupt, match=r"store.get_run\(1\)") as caught:
        mine_until_results(store, lambda: signal.raise_signal(signal.SIGINT))
    run = caught.value.result
    assert (run.status, run.summary["stop_reason"]) == ("stopped", "interrupted")
    assert len(run.patterns(limit=5)) == 5
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert graph.mine("trees", max_nodes=2).status == "complete"


def test_second_interrupt_ends_the_worker(store, graph):
    with pytest.raises(KeyboardInterrupt) as caught:
        mine_until_results(store, lambda: [signal.raise_signal(signal.SIGINT) for _ in range(2)])
    assert not isinstance(caught.value, graphlode.Interrupted)
    graph.mine("trees", max_nodes=2)
    assert store.runs()["status"] == ["failed", "complete"]


def test_interrupt_ends_a_query(store, graph):
    signals = [signal.SIGINT]
    observed_store = graphlode.connect(store.path, progress=lambda _: signals and signal.raise_signal(signals.pop()))
    with pytest.raises(graphlode.Interrupted) as caught:
        observed_store.query("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n")
    assert caught.value.result is None


def test_killed_worker_is_an_error(store, graph):
    def kill_busy_workers():
        for worker in set(pool._workers) - set(pool._idle_workers):
            worker.process.kill()

    with pytest.raises(graphlode.WorkerError, match="signal 9"):
        mine_until_results(store, kill_busy_workers)
    assert graph.mine("trees", max_nodes=2).status == "complete"


def test_limit_warns_and_shows_progress_while_other_threads_run(store, graph, capsys):
    tick_count, is_done = 0, threading.Event()

    def count_ticks():
        nonlocal tick_count
        while not is_done.wait(0.01):
            tick_count += 1

    threading.Thread(target=count_ticks).start()
    try:
        with pytest.warns(graphlode.GraphlodeWarning, match="raise `time_limit`"):
            run = graphlode.connect(store.path, progress=True).mine("trees", time_limit=1, **ENDLESS_OPTIONS)
    finally:
        is_done.set()
    assert run.status == "stopped"
    assert tick_count > 10
    assert "\r[1 s] " in capsys.readouterr().err


def test_threads_share_a_store(store, graph):
    with ThreadPoolExecutor(3) as executor:
        runs = list(executor.map(lambda support: graph.mine("trees", min_support=support, max_nodes=2), [3, 4, 5]))
    assert sorted(run.id for run in runs) == [1, 2, 3]


def test_pickled_run_uses_the_same_file(store, shop_run):
    assert list(pickle.loads(pickle.dumps(shop_run)).rules()) == list(shop_run.rules())
    assert store.path.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it needs MAP_POPULATE")
def test_process_that_holds_most_of_the_memory_can_mine():
    """Each mapping of one file counts towards the resident size, so the test does not really exhaust the machine."""
    script = """
import mmap, os, resource, graphlode
total_size, file_size = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE, 128 << 20
descriptor = os.memfd_create("allocation")
os.ftruncate(descriptor, file_size)
flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
mappings = [mmap.mmap(descriptor, file_size, flags, mmap.PROT_READ) for _ in range(total_size * 2 // 3 // file_size)]
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 > total_size * 0.6
edges = [(f"n{source}", f"n{source * step % 31}") for source in range(31) for step in range(2, 8)]
assert graphlode.connect().import_graph(edges).mine("trees").status == "complete"
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True)


def test_forked_process_has_workers_of_its_own():
    script = """
import os, sys, graphlode
store = graphlode.connect()
store.import_graph([("a", "b"), ("c", "b")])
if os.fork() == 0:
    sys.exit(len(store.info()) + 10)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 11
assert len(store.info()) == 1
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")


def test_temporary_store_lives_while_it_is_open_and_reachable():
    run = graphlode.connect().import_graph([("a", "b"), ("c", "b")]).mine("trees", max_nodes=2)
    path, rules = run.store.path, run.rules()
    del run
    assert not path.parent.exists()
    with graphlode.connect(":memory:") as store:
        store.import_graph([("a", "b"), ("c", "b")])
        assert store.path.parent.stat().st_mode & 0o077 == 0
    assert not store.path.parent.exists()
    with pytest.raises(graphlode.UsageError, match="closed"):
        store.info()
    assert list(rules)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_no_temporary_file_outlives_the_process(ending, tmp_path):
    script = f"""
import os, signal, graphlode
store = graphlode.connect()
store.import_graph([("a", "b"), ("c", "b")])
print(store.path, flush=True)
{ending}
"""
    process = subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "TMPDIR": tmp_path}, capture_output=True
    )
    assert process.stdout.decode().startswith(str(tmp_path))
    wait_until(lambda: not list(tmp_path.iterdir()))


def test_relative_paths_follow_the_working_directory(store, monkeypatch):
    for name in ["first", "second"]:
        Path(name).mkdir()
        monkeypatch.chdir(name)
        Path("edges.csv").write_text(f"source,target\n{name},b\n")
        assert store.import_graph("edges.csv", graph=name).edges()["source"] == [name]

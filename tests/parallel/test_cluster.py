import logging
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from fairmark import InputError
from fairmark.core.errors import ClusterError
from fairmark.core.inputs import Submission
from fairmark.io.plugins import Plugin
from fairmark.parallel.executor import Executor
from fairmark.parallel.processes import Processes, WorkerDied
from tests.clusters import running_cluster
from tests.support import command, save_all, score, until, write

pytest.importorskip("distributed", reason="needs the cluster extra")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), threads=(2,)) as running:
        yield running


@pytest.fixture
def workers(cluster):
    return Executor(scheduler=cluster.address)


def test_only_portable_work_leaves_this_process_and_keeps_its_order(workers):
    assert workers.map(lambda _: os.getpid(), [0]) == [os.getpid()]
    found = workers.map(lambda n: (n, os.getpid()), range(30), cost=float, portable=True)
    assert [n for n, pid in found if pid != os.getpid()] == list(range(30))


def test_a_stream_keeps_its_order_and_draws_few_items_ahead(workers):
    drawn, taken = [], []
    items = (drawn.append(n) or n for n in range(30))
    workers.stream(lambda n: -n, items, lambda result: taken.append((result, len(drawn))), portable=True)
    assert [result for result, _ in taken] == [-n for n in range(30)]
    assert taken[0][1] < 10


def test_an_error_of_the_work_arrives_as_itself(workers):
    def refuse(_):
        raise InputError("It is wrong.", "Mend it.")

    with pytest.raises(InputError, match=r"It is wrong\. Mend it\.") as caught:
        workers.map(refuse, [0], portable=True)
    assert type(caught.value) is InputError


def test_maps_from_two_folders_each_see_their_own_files(cluster):
    from fairmark.parallel.cluster import ClusterMap, connected

    with connected(cluster.address) as client:
        remotes = {}
        for name in "ab":
            os.chdir(write(f"{name}/note", name).parent)
            remotes[name] = ClusterMap(client, lambda _: time.sleep(0.02) or Path("note").read_text())
            os.chdir("..")
        futures = [(name, remote._start(n)) for n in range(6) for name, remote in remotes.items()]
        assert [remotes[name].result(future) for name, future in futures] == list("ab" * 6)


def test_items_that_must_be_alone_never_share_a_process(cluster):
    def drawn(seed):
        np.random.seed(seed)
        time.sleep(0.05)
        return np.random.random()

    from fairmark.parallel.cluster import ClusterMap, connected

    with connected(cluster.address) as client:
        remote = ClusterMap(client, drawn, exclusive=True)
        assert list(map(remote.result, list(map(remote._start, range(4))))) == list(map(drawn, range(4)))


@pytest.mark.parametrize(("there", "fault"), [(None, "does not see"), ("other bytes", "sees another size or time for")])
def test_a_worker_that_sees_other_files_blames_no_case(there, fault, monkeypatch):
    from fairmark.parallel import payload

    monkeypatch.setattr(payload, "_LAG_SECONDS", 0)
    sent = payload.Payload.of([file := write("team/a.csv", "bytes")])
    whole = payload.Payload.of(Submission("team", {"": file.parent}))
    assert sent.open() == [file]
    write(file, there) if there else file.unlink()
    for own in (sent, whole):
        with pytest.raises(ClusterError, match=f"{fault} team.a.csv"):
            own.open()


def test_a_worker_with_other_code_or_libraries_is_refused():
    from fairmark.core.release import install
    from fairmark.parallel.payload import MapSettings, Payload, run_item

    older = tuple("numpy 1.0" if part.startswith("numpy") else part for part in install())
    with pytest.raises(ClusterError, match=r"has numpy 2\S+, and this machine numpy 1\.0"):
        run_item(MapSettings("", "", False, older), b"", Payload.of(None))


@pytest.mark.parametrize("there", [b"\1\0\0\0\0", None])
def test_so_is_one_that_sees_another_data_file_beside_a_header(there, cluster, monkeypatch):
    from fairmark.parallel import payload

    header = "NDims = 2\nDimSize = 2 2\nElementType = MET_UCHAR\nElementDataFile = a.raw\n"
    write("own/a.mhd", header), write("own/a.raw", b"\1\1\0\0")
    shutil.copytree("own", "copy/own")
    copy = str(Path("copy").absolute())
    monkeypatch.setattr(
        "fairmark.parallel.cluster.MapSettings", lambda name, _, exclusive: payload.MapSettings(name, copy, exclusive)
    )
    monkeypatch.setattr(payload, "_LAG_SECONDS", 0)
    assert score("own", "own", scheduler=cluster.address).value("dice") == 1
    write("copy/own/a.raw", there) if there else Path("copy/own/a.raw").unlink()
    with pytest.raises(ClusterError, match=r"own.a\.raw"):
        score("own", "own", scheduler=cluster.address)


def test_a_users_module_is_imported_anew_for_each_map_and_must_be_the_senders(workers):
    write("mine.py", "import pathlib\nWORD = pathlib.Path('word').read_text()\ndef word(_):\n    return WORD")
    write("word", "old")
    word = Plugin("mine:word", Path.cwd()).load()
    assert workers.map(word, [0], portable=True) == ["old"]
    write("word", "new")
    assert workers.map(word, [0], portable=True) == ["new"]
    write("mine.py", "def word(_):\n    return 'edited'")
    with pytest.raises(ClusterError, match="A worker has other code for mine:word"):
        workers.map(word, [0], portable=True)


def test_an_installed_module_that_was_edited_since_its_import_is_refused(monkeypatch):
    monkeypatch.syspath_prepend(write("site/edited_later.py", "def one(): return 1").parent.absolute())
    plugin = Plugin("edited_later:one", Path.cwd())
    assert plugin.load()() == plugin.load()() == 1
    write("site/edited_later.py", "def one(): return 2")
    with pytest.raises(InputError, match="has been edited since this process imported it"):
        plugin.load()


def test_input_that_cannot_be_sent_is_refused(workers):
    with pytest.raises(ClusterError, match="cannot be sent to a cluster"):
        workers.map(list, [(n for n in range(2))], portable=True)


def test_a_pipe_is_refused(workers):
    os.mkfifo("run")
    with pytest.raises(ClusterError, match="run is a pipe"):
        workers.map(str, [Path("run")], portable=True)


@pytest.mark.parametrize(
    "address", ["", "local", "lost.json", "empty.json", "tcp://127.0.0.1:{port}", "odd://127.0.0.1:{port}"]
)
def test_a_wrong_address_ends_the_command_before_any_work(address, monkeypatch):
    monkeypatch.setattr("fairmark.parallel.cluster.CONNECT_SECONDS", 0.3)
    write("empty.json", "")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = address.format(port=deaf.getsockname()[1])
        result = command("score", "segmentation", "truth", "team", "--scheduler", address, "--out", "out")
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert "Give the address that `dask scheduler` prints" in result.stderr


def test_scores_are_the_local_ones_though_a_worker_is_killed_midway():
    random = np.random.default_rng(0)
    for side in ("truth", "team"):
        save_all(side, **{f"c{n}": random.integers(0, 3, (24, 24, 24), np.uint8) for n in range(40)})
    with running_cluster("cluster") as cluster:

        def kill(done, _):
            if done == 15:
                assert min(cluster.items_done()) > 0
                cluster.workers[0].kill()

        there = score(metrics=None, scheduler=cluster.address, progress=kill)
        assert cluster.workers[0].poll() is not None
    assert list(there.rows()) == list(score(metrics=None).rows())


def test_work_waits_for_a_worker_and_ends_with_the_scheduler(monkeypatch, caplog):
    monkeypatch.setattr("fairmark.parallel.cluster._QUIET_SECONDS", 0)
    monkeypatch.setattr("fairmark.parallel.cluster.CONNECT_SECONDS", 3)
    with running_cluster("cluster", threads=()) as cluster, caplog.at_level(logging.WARNING):
        workers = Executor(scheduler=cluster.address)
        threading.Thread(target=lambda: until(lambda: "no workers" in caplog.text) and cluster.add_worker()).start()
        assert workers.map(abs, [-1], portable=True) == [1]
        with pytest.raises(ClusterError, match="The scheduler was lost"):
            workers.map(time.sleep, [0, 60], portable=True, on_done=lambda *_: cluster.scheduler.kill())


def test_a_worker_without_fairmark_says_so():
    with running_cluster("cluster", threads=()) as cluster:
        cluster.add_worker(PYTHONPATH=str(write("hollow/fairmark/__init__.py", "").absolute().parents[1]))
        with pytest.raises(ClusterError, match=r"A worker cannot load the work \(No module named 'fairmark"):
            Executor(scheduler=cluster.address).map(abs, [1], portable=True)


def test_an_item_that_ends_every_worker_fails_alone(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with running_cluster("cluster") as cluster:
        found = dict(Processes(Executor(scheduler=cluster.address)).each(lambda n: n or os._exit(1), [0]))
        found |= Processes(Executor(scheduler=cluster.address)).each(abs, [-2])
        with pytest.raises(ClusterError, match="The work on case_7 has crashed every worker"):
            Executor(scheduler=cluster.address).map(lambda _: os._exit(1), ["case_7"], portable=True)
    assert (type(found[0]), found[-2]) == (WorkerDied, 2)


def test_an_item_that_shared_a_worker_with_the_one_that_ended_it_is_not_blamed(monkeypatch):
    def work(case):
        Path(case).touch()
        while not (Path("innocent").exists() and Path("guilty").exists()):
            time.sleep(0.01)
        if case == "guilty":
            os._exit(1)
        return case if os.getpid() != first else time.sleep(600)

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with running_cluster("cluster", threads=(2,)) as cluster:
        first, taken = cluster.workers[0].pid, []
        threading.Thread(target=lambda: cluster.workers[0].wait() and [cluster.add_worker() for _ in "ab"]).start()
        with pytest.raises(ClusterError, match="The work on guilty has crashed every worker"):
            Executor(scheduler=cluster.address).stream(work, ["innocent", "guilty"], taken.append, portable=True)
    assert taken == ["innocent"]


def test_items_whose_large_shared_work_was_lost_with_a_worker_are_done(monkeypatch):
    from fairmark.parallel.cluster import ClusterMap, connected

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    large = bytes(200_000)
    with running_cluster("cluster", threads=(1,)) as cluster, connected(cluster.address) as client:
        cluster.workers[0].send_signal(signal.SIGSTOP)
        remote = ClusterMap(client, lambda n: n + len(large))
        started = remote._start(1)
        until(lambda: any(client.processing().values()))
        cluster.workers[0].kill()
        cluster.add_worker()
        assert remote.result(started) == 200_001


def test_a_cluster_that_stays_without_workers_ends_the_work(monkeypatch):
    import dask

    monkeypatch.setattr("fairmark.parallel.cluster.NO_WORKERS_SECONDS", 0.1)
    with running_cluster("cluster", threads=()) as cluster:
        workers = Executor(scheduler=cluster.address)
        with pytest.raises(ClusterError, match=r"The cluster has no workers\. Start one") as caught:
            workers.map(abs, [-1], portable=True)
        assert type(caught.value) is ClusterError  # so an experiment fails no cell
        monkeypatch.setattr("fairmark.parallel.cluster.NO_WORKERS_SECONDS", 10**6)
        with dask.config.set({"distributed.scheduler.no-workers-timeout": "100ms"}), pytest.raises(ClusterError):
            workers.stream(abs, [-1], print, portable=True)


def test_a_result_that_is_lost_with_the_last_worker_is_not_awaited_for_ever(monkeypatch):
    from fairmark.parallel.cluster import ClusterMap, connected

    monkeypatch.setattr("fairmark.parallel.cluster.NO_WORKERS_SECONDS", 0.1)
    with running_cluster("cluster", threads=(1,)) as cluster, connected(cluster.address) as client:
        ((_, done),) = (remote := ClusterMap(client, abs)).as_done([-1])
        cluster.workers[0].kill()
        with pytest.raises(ClusterError, match="The cluster has no workers"):
            remote.result(done)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
@pytest.mark.parametrize(("threshold", "keeps"), [("65536", True), ("65537", False)])
def test_a_worker_keeps_freed_memory_unless_its_user_chose_otherwise(threshold, keeps):
    program = """import resource, numpy
from fairmark.parallel.payload import _keep_some_freed_memory
_keep_some_freed_memory()
before = resource.getrusage(0).ru_minflt
for _ in range(200): numpy.ones(2**20, "u1")
print(resource.getrusage(0).ru_minflt - before)"""
    variables = os.environ | {"MALLOC_TRIM_THRESHOLD_": threshold}
    faults = int(subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True).stdout)
    assert (faults < 2_000) == keeps

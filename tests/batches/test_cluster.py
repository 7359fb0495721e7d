import os
import socket
import sys
from pathlib import Path

import pytest

from gpucontour.batches import cluster
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.data.synthetic import write_leaves
from gpucontour.encode.vectors import VectorJob, fit_encoder
from gpucontour.errors import BackendError
from gpucontour.settings import PRESETS
from gpucontour.training import train
from tests.batches.jobs import DeadlyJob, NumberJob, gather, numbered

distributed = pytest.importorskip("distributed", reason="needs the dask extra")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def client():
    """A scheduler and two worker processes."""
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started,
        distributed.Client(started, set_as_default=False) as connected,
    ):
        yield connected


def test_vectors_and_errors_equal_the_local_ones(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("empty.jpg").touch()
    sources = [*write_leaves(Path("leaves"), 3, size=128), "empty.jpg", "missing.jpg"]
    job = VectorJob(PRESETS["paper"], fit_encoder(PRESETS["paper"], sources, Execution("cpu", 1)))
    here, errors = gather(job, sources, Execution("cpu", 1))
    there, errors_there = gather(job, sources, Execution("cpu", scheduler=client.scheduler.address))
    assert there["vectors"].tobytes() == here["vectors"].tobytes() and errors_there == errors and len(errors) == 2


def test_arrays_travel_and_a_given_client_stays_open(client):
    arrays, errors = gather(NumberJob(), [*map(numbered, range(40)), None], Execution("cpu", scheduler=client))
    assert arrays["numbers"].tolist() == list(range(40)) and list(errors) == [40]
    assert os.getpid() not in arrays["pid"] and client.status == "running"


def test_shards_are_kept(client, files, tmp_path):
    first, second = (
        gather(NumberJob(), files, Execution("cpu", scheduler=client, workspace=tmp_path))[0] for _ in "12"
    )
    assert second["numbers"].tolist() == list(range(600)) and (first["ended"] == second["ended"]).all()


def test_the_backend_is_the_workers_to_choose(client, files, monkeypatch):
    monkeypatch.setenv("GPUCONTOUR_BACKEND", "no such backend")
    assert gather(NumberJob(), files[:3], Execution(scheduler=client))[0]["numbers"].tolist() == [0, 1, 2]


def test_training_for_workers_with_gpus_needs_none_here(client, leaves, monkeypatch, caplog):
    monkeypatch.setenv("GPUCONTOUR_BACKEND", "gpu")
    paths = sorted(leaves.glob("test/*/*"))[:4]
    with caplog.at_level("INFO", "gpucontour"):
        trained = train(paths, Labels([*"aabb"]), PRESETS["paper"], Execution(scheduler=client))
    assert trained.model.counts.tolist() == [2, 2] and "the classifiers are fitted here" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_that_only_the_client_sees_is_an_error(client, files):
    with files[0].open("rb") as file:
        descriptor = os.dup2(file.fileno(), 900)
    try:
        with pytest.raises(BackendError, match="every worker must see the same paths"):
            gather(NumberJob(), [f"/proc/self/fd/{descriptor}"], Execution("cpu", scheduler=client))
    finally:
        os.close(descriptor)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_worker_may_hold_a_copy_but_no_other_bytes(client, files, tmp_path, monkeypatch):
    for place in ("here", "there"):
        (tmp_path / place).mkdir()
        (tmp_path / place / "same.bmp").write_bytes(files[7].read_bytes())
        (tmp_path / place / "other.bmp").write_bytes(files[len(place)].read_bytes())
    before = Path.cwd()
    monkeypatch.chdir(tmp_path / "here")
    client.run(os.chdir, tmp_path / "there")
    try:
        execution = Execution("cpu", scheduler=client)
        assert gather(NumberJob(), ["/proc/self/cwd/same.bmp"], execution)[0]["numbers"].tolist() == [7]
        with pytest.raises(BackendError, match=r"holds other bytes at .*other\.bmp;"):
            gather(NumberJob(), ["/proc/self/cwd/other.bmp#1"], execution)
    finally:
        client.run(os.chdir, before)


def test_another_release_is_an_error(client, files, monkeypatch):
    monkeypatch.setattr(client, "run", lambda *call, on_error: {"there": "0.0.1"})
    with pytest.raises(BackendError, match=r"at there needs gpucontour .* but has 0\.0\.1"):
        gather(NumberJob(), files[:1], Execution(scheduler=client))


def test_the_result_is_whole_when_a_worker_is_killed_midway(client, files, tmp_path):
    job = DeadlyJob(first=300, token=tmp_path / "died")
    arrays, _ = gather(job, files * 3, Execution("cpu", scheduler=client))
    assert arrays["numbers"].tolist() == list(range(600)) * 3 and job.token.exists()


def test_a_scheduler_without_workers_is_an_error(files, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty, pytest.raises(BackendError, match="no workers"):
        gather(NumberJob(), files[:1], Execution(scheduler=empty.scheduler_address))


def test_an_address_without_a_scheduler_is_an_error(files, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "nonsense://"):
            with pytest.raises(BackendError, match="no Dask scheduler answers"):
                gather(NumberJob(), files[:1], Execution(scheduler=address))


def test_a_missing_extra_is_named(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(BackendError, match=r"gpucontour\[dask\]"):
        gather(NumberJob(), files[:1], Execution(scheduler=object()))

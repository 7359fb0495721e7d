"""Worker processes, which are kept from one run to the next and get each run's job once."""

import atexit
import gc
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Batch
from gpucontour.batches.tasks import Task, Work
from gpucontour.batches.threads import safe_to_fork, thread_environment

IDLE_SECONDS = 300


class JobForgottenError(Exception):
    """Loky put a new process in the place of one that was idle for long."""


class Worker:
    """One process behind an executor of its own, so that we choose what it gets, and its death harms no other."""

    def __init__(self) -> None:
        self._executor: Executor | None = None
        self.adoption: Future[None] = Future()
        self.thread = ThreadPoolExecutor(1)  # for tasks that use the worker's core, but stay in this process

    def adopt(self, pickled_work: bytes) -> None:
        """Send the work for the tasks that follow, to a new process if there is none or the last has died."""
        if self._executor is not None:
            with suppress(BrokenExecutor):
                self.adoption = self._executor.submit(_adopt, pickled_work, os.getpid())
                return
        self._executor, self.adoption = (_forked if safe_to_fork.is_set() else _spawned)(pickled_work)

    def submit(self, task: Task) -> Future[list[Batch]]:
        assert self._executor is not None
        try:
            return self._executor.submit(_run, task)
        except BrokenExecutor as error:
            failed: Future[list[Batch]] = Future()
            failed.set_exception(error)
            return failed


def _spawned(pickled_work: bytes) -> tuple[Executor, Future[None]]:
    from joblib.externals import loky

    # Ctrl-C reaches the whole process group, and is for the parent to handle.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    executor = loky.ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=thread_environment(1), **deaf)
    return executor, executor.submit(_adopt, pickled_work, os.getpid())


def _forked(pickled_work: bytes) -> tuple[Executor, Future[None]]:
    """A copy of this process has our modules and compiled loops, so it can be given tasks at once."""
    executor = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _start_copy, (pickled_work, os.getpid()))
    executor.submit(int)  # The first task makes the process.
    ready: Future[None] = Future()
    ready.set_result(None)
    return executor, ready


idle: list[Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=idle.clear)


def take_worker(pickled_work: bytes) -> Worker:
    """An idle worker or a new one, for one run alone. Append it to ``idle`` afterwards."""
    try:
        worker = idle.pop()
    except IndexError:
        worker = Worker()
    worker.adopt(pickled_work)
    return worker


# The rest runs in the worker.
_adopted: list[Work] = []


def _start_copy(pickled_work: bytes, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # A search for garbage would write to every page that we share with the parent.
    _adopt(pickled_work, parent)


def _adopt(pickled_work: bytes, parent: int) -> None:
    _adopted.clear()
    _prepare(parent)
    _adopted.append(pickle.loads(pickled_work))


def _run(task: Task) -> list[Batch]:
    if not _adopted:
        raise JobForgottenError
    return _adopted[0].run(get_backend("cpu"), task)


@cache
def _prepare(parent: int) -> None:
    if os.name == "posix":
        threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    if loky := sys.modules.get("joblib.externals.loky.process_executor"):
        # It takes a worker that grows by 300 MB for leaking and replaces it, as it would after every import of torch.
        vars(loky)["_MAX_MEMORY_LEAK_SIZE"] = math.inf
    get_backend("cpu")
    # The parent waits for our exit, and taking Numba's modules apart is slow.
    atexit.register(os._exit, 0)


def _exit_after(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)

"""The CPU backend on several cores: this process and workers, each taking whole tasks.

joblib's generator would not do: it runs any way ahead of a slow caller, and gives up when one worker dies.
"""

import logging
import pickle
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass

from gpucontour.backends.protocol import Backend
from gpucontour.batches import workers
from gpucontour.batches.ahead import look_ahead
from gpucontour.batches.cores import pixels_in_flight
from gpucontour.batches.records import Batch
from gpucontour.batches.tasks import Task, Work, name_of
from gpucontour.batches.threads import safe_to_fork
from gpucontour.batches.workers import JobForgottenError, Worker
from gpucontour.data.pictures import Picture
from gpucontour.errors import BackendError
from gpucontour.settings import Settings

# A worker has this many tasks, so that it is not left idle while this process works on one.
TASKS_EACH = 3
# Finished tasks wait for a slow earlier one, such as a worker's first, up to this many and four for each core.
LOOK_AHEAD = 12
# Larger pictures in memory are slower to copy than to describe. Resizing them leaves the GIL free, so threads do well.
MOST_BYTES_TO_SEND = 4_000_000
# A kept worker is ready within this time, and would otherwise miss the first round.
ADOPTION_SECONDS = 0.03

# The kinds of job that this process has run, so that their compiled loops are on disk for the workers to load.
_compiled: set[tuple[type, Settings]] = set()


@dataclass
class _Slot:
    task: Task
    worker: Worker | None = None
    future: Future[list[Batch]] | None = None
    deaths: int = 0

    @property
    def running(self) -> bool:
        return self.future is not None and not self.future.done()


class Team:
    """Runs tasks in order. Workers get none before they are ready, so nothing waits for them to start."""

    def __init__(self, work: Work, backend: Backend, cores: int, worker_count: int) -> None:
        self._work, self._backend = work, backend
        self._pickled = pickle.dumps(work, pickle.HIGHEST_PROTOCOL)
        self._most_pixels, self._most_slots = pixels_in_flight(cores), LOOK_AHEAD + 4 * cores
        self._workers: list[Worker] = []
        self._vacancies = worker_count
        self._slots: deque[_Slot] = deque()
        self._kind = type(work.job), work.job.settings

    def close(self) -> None:
        """Keep the workers for the next run. One that is still busy finishes its few tasks first."""
        workers.idle.extend(self._workers)

    def run(self, tasks: Iterator[Task]) -> Iterator[Batch]:
        for self._slots in look_ahead(map(_Slot, tasks), lambda slots: len(slots) >= self._most_slots):  # noqa: B020
            yield from self._finish_first()

    def _finish_first(self) -> list[Batch]:
        slots = self._slots
        while True:
            self._take_workers()
            self._recover()
            self._hand_out()
            first, waiting = slots[0].future, self._waiting()
            if first and first.done():
                if not _was_lost(first):
                    return first.result()
            elif waiting and self._fits(waiting[0], None):
                self._run_here(waiting[0])
            else:
                wait([slot.future for slot in slots if slot.future and slot.running], return_when=FIRST_COMPLETED)

    def _take_workers(self) -> None:
        """A new process starts as early as it can, and a forked one once there are compiled loops to inherit."""
        if not self._vacancies or (safe_to_fork.is_set() and self._kind not in _compiled):
            return
        count, self._vacancies = self._vacancies, 0
        try:
            for _ in range(count):
                self._workers.append(workers.take_worker(self._pickled))
        except (OSError, NotImplementedError) as error:  # A limit on processes or files, or no semaphores.
            _do_without(error)
        if self._kind in _compiled:
            wait([worker.adoption for worker in self._workers], ADOPTION_SECONDS)

    def _waiting(self) -> list[_Slot]:
        return [slot for slot in self._slots if slot.future is None]

    def _run_here(self, slot: _Slot) -> None:
        batches = self._work.run(self._backend, slot.task)
        if any(batch.arrays for batch in batches):
            _compiled.add(self._kind)
        slot.future = Future()
        slot.future.set_result(batches)

    def _ready(self) -> Iterator[Worker]:
        for worker in [worker for worker in self._workers if worker.adoption.done()]:
            if not (error := worker.adoption.exception()):
                yield worker
            elif all(slot.worker is not worker for slot in self._slots):
                self._workers.remove(worker)
                _do_without(error)

    def _hand_out(self) -> None:
        load = dict.fromkeys(self._ready() if self._kind in _compiled else (), 0)
        for slot in self._slots:
            if slot.running and slot.worker in load:
                load[slot.worker] += 1
        waiting = self._waiting()
        # The earliest stays for this process, and near the end the rest are shared evenly.
        most = min(TASKS_EACH, 1 + len(waiting) // (len(load) + 1))
        for slot in waiting[1:] if load else ():
            worker = min(load, key=load.__getitem__)
            if load[worker] >= most or not self._fits(slot, worker, waiting[0].task.pixels):
                return
            self._submit(slot, worker)
            load[worker] += 1

    def _submit(self, slot: _Slot, worker: Worker) -> None:
        task, slot.worker = self._work.portable(slot.task), worker
        in_memory = sum(source.pixels.size for source in task.sources if isinstance(source, Picture))
        if in_memory > MOST_BYTES_TO_SEND * len(task.sources):
            slot.future = worker.thread.submit(self._work.run, self._backend, task)
        else:
            slot.future = worker.submit(task)

    def _fits(self, slot: _Slot, worker: Worker | None, reserved: int = 0) -> bool:
        """Whether the task can join those under way. Each process decodes one of its tasks at a time."""
        held: dict[Worker | None, int] = {None: reserved}
        for other in self._slots:
            if other.running:
                held[other.worker] = max(held.get(other.worker, 0), other.task.pixels)
        alone = not any(held.values())
        held[worker] = max(held.get(worker, 0), slot.task.pixels)
        return alone or sum(held.values()) <= self._most_pixels

    def _recover(self) -> None:
        """Give the tasks of a lost worker to its new process. The earliest of them is the one that it died on."""
        for worker in self._workers:
            own = [slot for slot in self._slots if slot.worker is worker]
            if not (lost := [slot for slot in own if slot.future and _was_lost(slot.future)]):
                continue
            lost[0].deaths += 1
            if lost[0].deaths > 1:
                sources = lost[0].task.sources
                raise BackendError(
                    f"a worker process died twice on the {len(sources)} picture(s) from {name_of(sources[0])} on; "
                    "if memory is short, try fewer --jobs or a lower --max-pixels"
                )
            worker.adopt(self._pickled)
            for slot in own:
                if slot.future and (slot.running or slot.future.exception()):
                    self._submit(slot, worker)


def _was_lost(future: Future) -> bool:
    return future.done() and isinstance(future.exception(), BrokenExecutor | JobForgottenError)


def _do_without(error: BaseException) -> None:
    reason = str(error).partition("\n")[0]
    logging.getLogger("gpucontour").warning("A worker process did not start (%s); going on with fewer.", reason)

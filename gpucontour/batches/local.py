"""Running spans of the sources on this machine."""

import multiprocessing
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice

from gpucontour.backends.protocol import Backend
from gpucontour.backends.switch import get_backend
from gpucontour.batches import workers
from gpucontour.batches.cores import core_count, one_blas_thread
from gpucontour.batches.device import DEVICE_PICTURES, run_on_device
from gpucontour.batches.processes import Team
from gpucontour.batches.records import Batch, Engine, Execution
from gpucontour.batches.tasks import Source, Task, Work, as_given
from gpucontour.batches.threads import safe_to_fork
from gpucontour.errors import SettingsError

SPAN_PICTURES = 256
# This process is through with fewer tasks before a new worker is of use, or a forked one.
TASKS_BEFORE_WORKERS, TASKS_BEFORE_FORKING, TASKS_FOR_EACH_WORKER = 8, 2, 3


@contextmanager
def local_engine(work: Work, sources: Sequence[Source], execution: Execution) -> Iterator[Engine]:
    backend = get_backend(execution.backend)
    if backend.name == "cpu" and execution.decoder == "device":
        raise SettingsError("the decoder 'device' needs the GPU backend, but the CPU backend is in use")

    def run(spans: Iterable[range]) -> Iterator[Batch]:
        if backend.name == "cpu":
            tasks = work.tasks(sources, spans)
            return (as_given(batch, sources) for batch in _run_on_cpu(work, backend, execution, tasks))
        return run_on_device(work, backend, core_count(execution), execution.decoder, sources, spans)

    # Results are then the same from every process, and idle BLAS threads do not spin on the workers' cores.
    with one_blas_thread:
        yield Engine(backend.name, SPAN_PICTURES if backend.name == "cpu" else DEVICE_PICTURES, run)


def _run_on_cpu(work: Work, backend: Backend, execution: Execution, tasks: Iterator[Task]) -> Iterator[Batch]:
    too_few = TASKS_BEFORE_FORKING if safe_to_fork.is_set() else TASKS_BEFORE_WORKERS
    first = list(islice(tasks, too_few + 1))
    kept = len(workers.idle)
    # A daemonic process, such as one of a multiprocessing pool, may not have children.
    alone = len(first) <= (1 if kept else too_few) or multiprocessing.current_process().daemon
    cores = 1 if alone else core_count(execution)
    first += islice(tasks, TASKS_FOR_EACH_WORKER * (cores - 1))
    worthwhile = -(-(len(first) - too_few) // TASKS_FOR_EACH_WORKER)
    if (count := min(cores - 1, max(worthwhile, kept), len(first) - 1)) > 0:
        with closing(Team(work, backend, cores, count)) as team:
            yield from team.run(chain(first, tasks))
    else:
        for task in chain(first, tasks):
            yield from work.run(backend, task)

"""Running spans of the sources on a Dask cluster, each through the same code as a local run."""

import os
import pickle
import warnings
from collections.abc import Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import starmap
from pathlib import Path
from typing import Any

from gpucontour.backends.switch import get_backend
from gpucontour.batches.ahead import look_ahead
from gpucontour.batches.local import SPAN_PICTURES, local_engine
from gpucontour.batches.records import Batch, Engine, Execution
from gpucontour.batches.tasks import Source, Task, Work, as_given
from gpucontour.data.pages import file_of
from gpucontour.data.pictures import is_file
from gpucontour.data.survey import file_digest
from gpucontour.errors import BackendError

# How long to wait for a scheduler's answer, and for a first worker or one to replace the last.
CONNECT_SECONDS, WORKER_SECONDS = 10, 60


@dataclass(frozen=True)
class _Seen:
    """A file as a worker has it."""

    status: tuple[int, ...]
    digest: bytes


@contextmanager
def cluster_engine(work: Work, sources: Sequence[Source], execution: Execution) -> Iterator[Engine]:
    """A client that was given stays open."""
    try:
        import distributed
    except ImportError as error:
        raise BackendError("a scheduler needs Dask: pip install 'gpucontour[dask]'") from error
    with ExitStack() as stack:
        client = execution.scheduler
        if not isinstance(client, distributed.Client):
            # A client logs a traceback for each trouble that we put in one line.
            stack.enter_context(distributed.utils.silence_logging_cmgr("critical"))
            try:
                client = stack.enter_context(distributed.Client(client, timeout=CONNECT_SECONDS, set_as_default=False))
            except (OSError, TypeError, ValueError) as error:
                raise BackendError(f"no Dask scheduler answers at {execution.scheduler} ({error})") from error
        with _reporting():
            _require_workers(client)
            _require_same_release(client)
            # As a task's result it is copied once to each worker, and made again if all that hold it die.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                held = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        stack.callback(held.release)
        there = Execution(execution.backend, execution.jobs, execution.max_pixels, execution.decoder)

        def begin(order: int, task: Task) -> Any:
            with _reporting():
                return client.submit(_run, held, work.portable(task), there, pure=False, priority=-order)

        def is_full(queue: Sized) -> bool:
            with _reporting():
                return len(queue) > 2 * sum(client.nthreads().values()) + 2

        def run(spans: Iterable[range]) -> Iterator[Batch]:
            for queue in look_ahead(starmap(begin, enumerate(_tasks(work, sources, spans))), is_full):
                yield from _batches(client, queue[0], sources)

        yield Engine(f"dask {execution.backend}", SPAN_PICTURES, run)


def _tasks(work: Work, sources: Sequence[Source], spans: Iterable[range]) -> Iterator[Task]:
    """Paths travel by the span, and pixels in smaller parts."""
    for span in spans:
        if all(is_file(sources[index]) for index in span):
            yield Task(span.start, [sources[index] for index in span])
        else:
            yield from work.tasks(sources, [span])


def _batches(client: Any, future: Any, sources: Sequence[Source]) -> list[Batch]:
    with _reporting():
        while True:
            try:
                batches, seen = future.result(timeout=CONNECT_SECONDS)
                break
            except TimeoutError:
                if future.status == "error":
                    raise
                _require_workers(client)
    for file, theirs in seen.items():
        _require_same_file(Path(file), theirs)
    return [as_given(batch, sources) for batch in batches]


def _require_same_file(file: Path, theirs: _Seen | None) -> None:
    """On a shared disk the status agrees, and this machine need not read every picture. A copy's bytes are compared."""
    with suppress(OSError, ValueError):  # What cannot be read here has nothing to differ from.
        if not (file.is_file() and os.access(file, os.R_OK)):
            return
        if theirs is None:
            raise BackendError(f"a Dask worker cannot open {file}; every worker must see the same paths")
        if theirs.status != _status(file) and theirs.digest != file_digest(file):
            raise BackendError(f"a Dask worker holds other bytes at {file}; every worker must see the same files")


def _require_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        raise BackendError("the Dask scheduler has no workers; start some with `dask worker ADDRESS`") from error


def _require_same_release(client: Any) -> None:
    ours = version("gpucontour")
    for address, theirs in client.run(version, "gpucontour", on_error="return").items():
        if theirs != ours and not isinstance(theirs, OSError):  # A worker that has just died is no obstacle.
            found = theirs if isinstance(theirs, str) else "none"
            raise BackendError(f"the Dask worker at {address} needs gpucontour {ours}, but has {found}")


@contextmanager
def _reporting() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    try:
        yield
    except KilledWorker as error:
        raise BackendError("Dask workers died again and again on the same pictures; give each more memory") from error
    except (CancelledError, ClosedClientError, OSError) as error:
        raise BackendError(f"the Dask cluster was lost ({' '.join(str(error).split())})") from error


def _status(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _see(file: Path) -> _Seen | None:
    with suppress(OSError, ValueError):
        if file.is_file():
            return _Seen(_status(file), file_digest(file))
    return None


def _run(work: Work, task: Task, execution: Execution) -> tuple[list[Batch], dict[str, _Seen | None]]:
    """On a worker: the task's batches, and each of its files as it is here, or None if it cannot be opened."""
    try:
        backend = get_backend(execution.backend)
    except BackendError as error:
        raise BackendError(f"on a Dask worker, {error}") from None
    # Dask spreads tasks over a machine's cores, but one GPU needs them all to decode.
    if backend.name == "cpu":
        execution = replace(execution, jobs=1)
    own = frozenset(at for at in range(len(task.sources)) if task.start + at in work.on_sheet)
    with local_engine(replace(work, on_sheet=own), task.sources, execution) as engine:
        batches = [batch.moved(task.start) for batch in engine.run([range(len(task.sources))])]
    files = dict.fromkeys(file_of(source) for source in task.sources if is_file(source))
    return batches, {str(file): _see(file) for file in files}

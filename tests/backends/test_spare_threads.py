import threading
from concurrent.futures import ThreadPoolExecutor

from gpucontour.backends.spare_threads import PART, in_parts, lent


def test_idle_threads_share_the_parts_and_their_order_stays():
    both = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(1) as threads, lent(threads):
        found = in_parts(lambda part: (both.wait(), part.start, threading.get_ident())[1:], PART + 1)
    starts, workers = zip(*found, strict=True)
    assert starts == (0, PART) and len(set(workers)) == 2


def test_busy_threads_are_not_waited_for():
    done = threading.Event()
    with ThreadPoolExecutor(1) as threads, lent(threads):
        busy = threads.submit(done.wait, 30)
        assert in_parts(lambda part: threading.get_ident(), 3 * PART) == [threading.get_ident()] * 3
        done.set()
        assert busy.result()

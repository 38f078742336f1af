"""Parallel work whose result does not depend on the number of threads.

Work is cut into pieces of a fixed size, and each piece runs on one thread with a single-threaded BLAS.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

BLOCK_ROWS = 4096

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
# Lets sums vectorise, but keeps NaN and infinity meaningful.
vector_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def serial_blas() -> Any:
    """Return a context in which matrix products use one thread, and so always round alike."""
    return _controller().limit(limits=1, user_api="blas")


def thread_count() -> int:
    """Return how many threads the calling thread may use: numba's setting, which is per thread."""
    return numba.get_num_threads()


@contextmanager
def limit_threads(n_threads: int) -> Iterator[None]:
    """Use at most this many threads, in braque, umap-learn, the table parser, OpenMP and BLAS."""
    import pyarrow

    before, arrow_before = thread_count(), pyarrow.cpu_count()
    pyarrow.set_cpu_count(min(n_threads, arrow_before))
    numba.set_num_threads(min(n_threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    try:
        with _controller().limit(limits=n_threads):
            yield
    finally:
        numba.set_num_threads(before)
        pyarrow.set_cpu_count(arrow_before)


def map_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order, on as many threads as numba is set to use."""
    items = list(items)
    with serial_blas():
        if min(thread_count(), len(items)) <= 1:
            return [function(item) for item in items]
        return list(_pool(thread_count(), os.getpid()).map(function, items))


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """Return threads that are kept, since a run has hundreds of short maps. A forked process needs its own."""
    # A new thread would start from numba's default, all cores, for any map inside this one.
    return ThreadPoolExecutor(n_threads, initializer=numba.set_num_threads, initargs=(1,))


def map_blocks[Result](function: Callable[[slice], Result], n_rows: int, block_rows: int = BLOCK_ROWS) -> list[Result]:
    """Map over consecutive blocks of rows."""
    return map_threads(function, (slice(row, min(row + block_rows, n_rows)) for row in range(0, n_rows, block_rows)))

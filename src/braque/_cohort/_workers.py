"""Reaching Dask workers, and running one task per slide on them."""

import logging
import multiprocessing.resource_tracker
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .._utils.messages import error_text, log
from .._utils.progress import progress_bar
from .._utils.signals import ctrl_c_blocked
from ._slides import Slide, Work

if TYPE_CHECKING:
    from distributed import Client, Future

_POLL_SECONDS = 1
_SECONDS_WITHOUT_WORKERS = 120
_SECONDS_TO_CLOSE = 10
_DIED = "Its worker died, also with no other slide running. It may need more memory."
_OWN_CLUSTER = "braque"
_OWN_CLUSTER_CONFIG = {
    # By default a worker that takes 15 s to restart is given up for good.
    "distributed.deploy.lost-worker-timeout": "1h",
    # Dask would try a fatal slide on one worker after another, and blame the slides that wait beside it.
    "distributed.scheduler.allowed-failures": 0,
}


@contextmanager
def connect(scheduler: str | Client | None, n_workers: int) -> Iterator[Client]:
    """Use the caller's client, or the scheduler at an address, or else start workers on this machine."""
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise ImportError("Cohorts run on Dask. Install it with: pip install 'dask[distributed]'") from error
    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(_main_script_hidden())
            stack.enter_context(dask.config.set(_OWN_CLUSTER_CONFIG))
            if os.name == "posix":
                # It unblocks Ctrl-C in the thread that first starts it, which would be the one that starts workers.
                multiprocessing.resource_tracker.ensure_running()
            # A terminal sends Ctrl-C to the workers too, and each would print a traceback. This process stops them.
            with ctrl_c_blocked():
                cluster: Any = LocalCluster(
                    name=_OWN_CLUSTER,
                    n_workers=n_workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                    silence_logs=logging.CRITICAL,
                    memory_limit=0,
                    env={"NUMBA_NUM_THREADS": "1"},
                )
            stack.callback(_close, cluster)
            scheduler = cluster
        is_given = isinstance(scheduler, Client)
        client: Any = scheduler if is_given else stack.enter_context(Client(scheduler, set_as_default=False))
        yield client
        if getattr(client.cluster, "name", None) == _OWN_CLUSTER:
            _let_restarts_finish(client, n_workers)


def _close(cluster: Any) -> None:
    """Close a cluster, without waiting for good on a worker that does not answer."""
    with suppress(TimeoutError):
        cluster.close(timeout=_SECONDS_TO_CLOSE)


def _let_restarts_finish(client: Client, n_workers: int) -> None:
    """Wait for workers that died to be back. Dask can hang if a cluster is closed while one is starting."""
    deadline = time.monotonic() + _SECONDS_TO_CLOSE
    while time.monotonic() < deadline:
        processes = [nanny.process for nanny in client.cluster.workers.values()]
        are_running = all(process and process.status.name == "running" and process.is_alive() for process in processes)
        if are_running and len(client.nthreads()) >= n_workers:
            return
        time.sleep(0.05)


def for_each_slide(
    client: Client,
    task: Callable[..., Work],
    slides: Sequence[Slide],
    arguments: Sequence[Any],
    *,
    description: str,
    progress: bool | None,
    failures: dict[Slide, str],
) -> dict[Slide, Work]:
    """Return each slide's work, in order. A slide whose task raises goes into `failures`, and the others go on.

    When a worker dies, each slide that it held is tried again alone, and fails only if it kills a worker then too.
    """
    from distributed import KilledWorker

    done = {}
    batches = [list(slides)]
    with progress_bar(len(slides), description, progress, "slide") as bar:
        for attempt, batch in enumerate(batches):
            futures = {client.submit(task, slide, *arguments, pure=False): slide for slide in batch}
            try:
                for future in _as_finished(client, list(futures)):
                    slide = futures[future]
                    try:
                        done[slide] = future.result()
                    except Exception as error:
                        if isinstance(error, KilledWorker) and attempt == 0:
                            batches.append([slide])
                            continue
                        failures[slide] = _DIED if isinstance(error, KilledWorker) else error_text(error)
                        log.warning("%s failed: %s", slide.path, failures[slide])
                        log.debug("Its traceback:", exc_info=True)
                    # Dask would compute it again if the worker that holds its result died.
                    future.release()
                    bar.update()
            finally:
                client.cancel(list(futures))
    return {slide: done[slide] for slide in slides if slide in done}


def _as_finished(client: Client, futures: list[Future]) -> Iterator[Future]:
    """Yield futures as they finish, and never wait in silence on a cluster that has no workers."""
    from distributed import wait

    pending, last_seen = set(futures), time.monotonic()
    while pending:
        with suppress(TimeoutError), client.as_current():
            wait(pending, timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
        finished = {future for future in pending if future.done()}
        pending -= finished
        yield from finished
        if finished or client.nthreads():
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
            if getattr(client.cluster, "name", None) == _OWN_CLUSTER:
                raise ChildProcessError("The workers died, and none started again. Run the same command to resume.")
            # A queue may take hours to grant them.
            log.warning("The Dask scheduler has no workers. Waiting for one, with %d slides to do.", len(pending))
            last_seen = time.monotonic()


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keep new worker processes from running the user's script again, as they would without a `__main__` guard."""
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script

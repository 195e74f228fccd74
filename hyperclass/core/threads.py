"""Work on several threads that Ctrl-C need not wait for."""

import ctypes
import platform
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from joblib import cpu_count

SHARED_BYTES = 150 * 10**6

# These start when first needed and then stay, since each has its own connections to servers.
# Each also keeps some 10 MB of memory.
_waiters = ThreadPoolExecutor(max(8, cpu_count()), "hyperclass-waiting")


@contextmanager
def thread_pool(count: int | None = None) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(count or cpu_count())
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_threads(function: Callable, items: Sequence, count: int | None = None) -> list:
    if len(items) <= 1 or count == 1:
        return [function(item) for item in items]
    with thread_pool(count) as pool:
        return list(pool.map(function, items))


def sharers(chunk_bytes: int) -> int:
    """Two threads share a chunk that is very large, so that half as many are held at once."""
    return 2 if chunk_bytes > SHARED_BYTES else 1


def side_by_side(function: Callable, items: Sequence) -> list:
    """For work that waits on a server. The caller does what no thread has taken up, so calls may nest."""
    futures = [_waiters.submit(function, item) for item in items]
    try:
        return [
            function(item) if future.cancel() else future.result()
            for item, future in zip(items, futures, strict=True)
        ]
    finally:
        for future in futures:
            future.cancel()


def interruptibly(function: Callable, *arguments: Any) -> Any:
    """Python notices Ctrl-C only in the main thread, and not while that waits inside a C library."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    with thread_pool() as pool:
        future = pool.submit(function, *arguments)
        while not future.done():  # a signal that came just before a wait would not end it
            wait([future], 0.2)
        return future.result()


def return_memory() -> None:
    """glibc keeps what finished threads have freed, which large chunks would then come on top of."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

"""Work on several threads that Ctrl-C need not wait for."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from joblib import cpu_count


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(cpu_count())
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_threads(function: Callable, items: Sequence) -> list:
    if len(items) <= 1:
        return [function(item) for item in items]
    with thread_pool() as pool:
        return list(pool.map(function, items))


def interruptibly(function: Callable, *arguments: Any) -> Any:
    """Python notices Ctrl-C only in the main thread, and not while that waits inside a C library."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    with thread_pool() as pool:
        return pool.submit(function, *arguments).result()

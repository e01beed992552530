"""Using several cores for work that is not one large matrix product."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

_cores = ContextVar("cores", default=1)


@contextmanager
def using(cores: int) -> Iterator[None]:
    """Let the methods use this many cores. It sets the BLAS of the whole process, which must do nothing else."""
    import scipy.linalg  # noqa: F401  # its BLAS must be loaded to be set
    from threadpoolctl import threadpool_limits

    token = _cores.set(cores)
    try:
        with threadpool_limits(cores):
            yield
    finally:
        _cores.reset(token)


def side_by_side(work: Callable[[A], B], values: Iterable[A]) -> list[B]:
    if (cores := _cores.get()) == 1:
        return list(map(work, values))
    from threadpoolctl import threadpool_limits

    pool = ThreadPoolExecutor(cores)
    try:
        with threadpool_limits(1):
            return list(pool.map(work, values))
    finally:
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    return _cores.get()

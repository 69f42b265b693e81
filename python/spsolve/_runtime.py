"""The extension, its OpenMP runtime, and the contexts that all calls of this process share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

__all__ = ["contexts", "native", "threads_to_take"]


def _has_lost_openmp_threads() -> bool:
    """Whether this is a forked child whose parent may have run OpenMP, and knew nothing of spsolve."""
    forked_without_exec = 0x40  # among the flags, which are the ninth field: see proc_pid_stat(5)
    flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    return bool(flags & forked_without_exec) and b"libgomp" in Path("/proc/self/maps").read_bytes()


@contextmanager
def _brief_spinning() -> Iterator[None]:
    """While OpenMP loads. Its idle threads would spin for milliseconds, on cores that NumPy wants next."""
    is_ours = not os.environ.keys() & {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"}
    if is_ours:
        os.environ["GOMP_SPINCOUNT"] = "3000"
    try:
        yield
    finally:
        if is_ours:
            del os.environ["GOMP_SPINCOUNT"]


_IS_CONFINED = _has_lost_openmp_threads()  # for which it would wait for ever
with _brief_spinning():
    from . import _native as native

contexts: dict[tuple[int, int, int, int], object] = {}
_inherited: list[object] = []  # never freed, as their GPU is the parent's


def threads_to_take(wanted: int) -> int:
    return 1 if _IS_CONFINED else wanted


def _start_afresh() -> None:
    _inherited.extend(contexts.values())
    contexts.clear()


if not _IS_CONFINED:
    os.register_at_fork(before=native.prepare_fork)
os.register_at_fork(after_in_child=_start_afresh)

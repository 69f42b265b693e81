"""The extension, and the contexts that all calls of this process share."""

import os
from pathlib import Path


def _has_lost_openmp_threads() -> bool:
    """Whether this is a forked child whose parent may have run OpenMP, and knew nothing of spsolve."""
    forked_without_exec = 0x40  # among the flags, which are the ninth field: see proc_pid_stat(5)
    flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    return bool(flags & forked_without_exec) and b"libgomp" in Path("/proc/self/maps").read_bytes()


# GCC's runtime would wait for those threads for ever. This must be known before the extension loads it.
_IS_CONFINED = _has_lost_openmp_threads()

from . import _native as native  # noqa: E402

__all__ = ["contexts", "native", "threads_to_take"]

contexts: dict[tuple[int, int, int], object] = {}
_inherited: list[object] = []  # never freed, as their GPU is the parent's


def threads_to_take(wanted: int) -> int:
    return 1 if _IS_CONFINED else wanted


def _start_afresh() -> None:
    _inherited.extend(contexts.values())
    contexts.clear()


if not _IS_CONFINED:
    os.register_at_fork(before=native.prepare_fork)
os.register_at_fork(after_in_child=_start_afresh)

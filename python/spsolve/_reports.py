"""What a call has found, and its failure."""

from __future__ import annotations

import inspect
import warnings
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy.linalg import LinAlgWarning

from ._runtime import native

if TYPE_CHECKING:
    from ._native import Outcome

Report: TypeAlias = dict[str, Any]


class Error(np.linalg.LinAlgError):
    """A call has failed. `status` names the cause, such as "singular", and `report` has the details."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)  # so that it can be pickled
        self.report = report
        self.status: str = report["status"]

    def __str__(self) -> str:
        return str(self.report["message"])


def describe(shape: tuple[int, int], *reports: bytes) -> Report:
    """The last of some calls' reports, with the times of them all."""
    each = [native.describe(report) for report in reports]
    time = {phase: sum(report["time"][phase] for report in each) for phase in each[-1]["time"]}
    return {"rows": shape[0], "cols": shape[1], **each[-1], "time": time | {"total": sum(time.values())}}


def require(outcome: Outcome, shape: tuple[int, int]) -> object:
    """The new handle, if there is one. A solve that was forced to deliver x only warns."""
    status, report, handle = outcome
    if status:
        error = Error(describe(shape, report))
        if not error.report["has_x"]:
            raise error
        warn(str(error), LinAlgWarning)
    return handle


def warn(message: str, category: type[Warning]) -> None:
    """Blames the first caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)

"""Many systems with one pattern."""

from __future__ import annotations

import math
from typing import Any, Unpack

from scipy.linalg import LinAlgWarning

from ._analysis import Analysis, analyse_for
from ._arrays import Array, library_of
from ._options import Backend, Method, Options, Ordering, SolveOptions, refuse_others
from ._reports import Error, Report, describe, require, warn
from ._runtime import native
from ._sparse import Matrix


class BatchError(Error):
    """Some members have failed. `statuses` has each member's, and `x` is NaN for those that failed."""

    statuses: list[str]
    x: Array


class Batch:
    """Factors for each row of `values`, on A's pattern. One that cannot be factored fails its solves."""

    def __init__(
        self,
        A: Matrix | Analysis,
        values: Array,
        method: Method = "auto",
        ordering: Ordering = "auto",
        backend: Backend = "auto",
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        if values is None:
            raise TypeError("`values` must be an array with a row for each system")
        self._analysis, values = analyse_for(A, values, 2, method, ordering, backend, threads, options)
        self._count: int = values.shape[0]
        self._handle = require(native.create_batch(self._analysis._handle, self._count), self._analysis.shape)
        self._factor(values)

    def __len__(self) -> int:
        return self._count

    def _factor(self, values: Array) -> None:
        failed = native.factor(self._handle, library_of(values).export(values.T), {})[0]
        reports = (self.report(member) for member in range(self._count)) if failed else ()
        self._refused: dict[int, Report] | None = {m: r for m, r in enumerate(reports) if r["status"] != "ok"}

    def refactor(self, values: Array) -> None:
        """Factor new values for all members. If that raises, solves do too, until a refactor succeeds."""
        self._refused = None
        analysis, values = self._analysis._fit(values, 2)
        if values.shape[0] != self._count:
            raise ValueError(f"`values` has {values.shape[0]} rows, but the batch has {self._count} members")
        if analysis is not self._analysis:
            self._handle = require(native.create_batch(analysis._handle, self._count), analysis.shape)
            self._analysis = analysis
        self._factor(values)

    def report(self, member: int) -> Report:
        """On that member's part in the last factorization or solve."""
        return describe(
            self._analysis.shape, native.member_report(self._handle, range(self._count)[member])[1]
        )

    def solve(
        self,
        B: Array,
        transpose: bool = False,
        adjoint: bool = False,
        check: bool = True,
        **options: Unpack[SolveOptions],
    ) -> Array:
        """Solve for B[m], which is a vector or a block of columns, with each member m."""
        if self._refused is None:
            raise ValueError("the last refactor has failed")
        refuse_others(options, SolveOptions)
        rows, cols = self._analysis.shape[:: -1 if transpose or adjoint else 1]
        library = library_of(B)
        B = library.numbers(B, "B")
        if B.ndim not in (2, 3) or tuple(B.shape[:2]) != (self._count, rows):
            raise ValueError(f"B has the shape {tuple(B.shape)}, but must begin with ({self._count}, {rows})")
        each = math.prod(B.shape[2:])
        b = library.numbers(B.swapaxes(1, -1).reshape(self._count * each, rows).T, "B")
        x = library.empty((cols, self._count * each), self._analysis._is_complex or library.is_complex(b), b)
        settings: dict[str, Any] = {
            "transpose": transpose,
            "adjoint": adjoint,
            "unchecked": not check,
            **options,
        }
        status, report, _ = native.solve_with(self._handle, library.export(b), library.export(x), settings)
        X = x.T.reshape(self._count, *B.shape[2:], cols).swapaxes(1, -1)
        if status:
            self._complain(describe(self._analysis.shape, report), self._refused, X)
        return X

    def _complain(self, overall: Report, refused: dict[int, Report], X: Array) -> None:
        reports = [refused.get(member) or self.report(member) for member in range(self._count)]
        failed = [member for member, report in enumerate(reports) if report["status"] != "ok"]
        if (
            not failed or reports[failed[0]]["status"] != overall["status"]
        ):  # then the call itself is at fault
            raise Error(overall)
        lost = [member for member in failed if not reports[member]["has_x"]]
        first = (lost or failed)[0]
        message = (
            f"{len(failed)} of {self._count} systems failed; number {first}: {reports[first]['message']}"
        )
        if not lost:
            warn(message, LinAlgWarning)
            return
        X[lost] = math.nan
        error = BatchError(reports[first] | {"message": message})
        error.statuses, error.x = [report["status"] for report in reports], X
        raise error


def solve_batch(
    A: Matrix | Analysis,
    values: Array,
    B: Array,
    method: Method = "auto",
    ordering: Ordering = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    *,
    transpose: bool = False,
    adjoint: bool = False,
    **options: Unpack[Options],
) -> Array:
    """Solve a system for each row of `values` and of B. Each row of `values` takes the place of A.data.

    A member that fails does not stop the others: the BatchError that is raised holds their answers.
    """
    return Batch(A, values, method, ordering, backend, threads, **options).solve(B, transpose, adjoint)

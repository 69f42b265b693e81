"""Factors, for many solves and for new values."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ._analysis import Analysis, analyse_for
from ._arrays import Array, library_of
from ._options import Backend, Method, Options, Ordering, SolveOptions, refuse_others
from ._reports import Error, Report, describe, require
from ._runtime import native
from ._solve import take_sides
from ._sparse import Matrix


class Factors(LinearOperator):
    """What `factor` returns. As a LinearOperator it is A's inverse, so `f @ b` is `f.solve(b)`."""

    def __init__(self, analysis: Analysis, values: Array, verify: bool) -> None:
        self._verify = verify
        self._failure: Report | None = None
        self._solved: tuple[bytes, ...] = ()
        self._factor(analysis, values, None)

    def _factor(self, analysis: Analysis, values: Array, handle: object) -> None:
        outcome = native.factor(
            handle or analysis._handle, library_of(values).export(values), {"verify": self._verify}
        )
        self._handle: object = require(outcome, analysis.shape) or handle
        self._is_renewed = handle is not None
        self._factored, self._solved = outcome[1], ()
        if handle is None:
            self._analysis = analysis
            dtype = np.complex128 if analysis._is_complex else np.float64
            super().__init__(dtype, analysis.shape[::-1])  # type: ignore[call-arg]

    def refactor(self, A: Matrix | Array) -> None:
        """Factor new values: a matrix, or only its `data`.

        A matrix with another pattern is analysed anew. After a failure, solves fail until this succeeds.
        """
        try:
            analysis, values = self._analysis._take(A)
            self._factor(analysis, values, self._handle if analysis is self._analysis else None)
        except BaseException as cause:
            status = "invalid_input" if isinstance(cause, Exception) else "cancelled"
            found = cause.report if isinstance(cause, Error) else {"status": status}
            self._failure = (
                self.report | found | {"message": f"the last refactor has failed: {str(cause) or status}"}
            )
            raise
        self._failure = None

    def solve(
        self,
        b: Array,
        transpose: bool = False,
        adjoint: bool = False,
        check: bool = True,
        *,
        x0: Array = None,
        **options: Unpack[SolveOptions],
    ) -> Array:
        """As spsolve.solve. Without `check` it is one pass over the factors, which promises no digits."""
        if self._failure:
            raise Error(self._failure)
        settings: dict[str, Any] = {"unchecked": not check}
        shape = self._analysis.shape
        if options or transpose or adjoint or x0 is not None:
            refuse_others(options, SolveOptions)
            settings.update(options, transpose=transpose, adjoint=adjoint, guess=x0 is not None)
            shape = (shape[1], shape[0]) if transpose or adjoint else shape
        library, b, x = take_sides(b, x0, shape, self._analysis._is_complex)
        outcome = native.solve_with(self._handle, library.export(b), library.export(x), settings)
        self._solved = (outcome[1],)
        require(outcome, self._analysis.shape)
        return x

    @property
    def report(self) -> Report:
        """On the last factorization and the solve after it, with the keys of the command's JSON record."""
        if self._failure:
            return dict(self._failure)
        analysed = () if self._is_renewed else (self._analysis._report,)
        report = describe(self._analysis.shape, *analysed, self._factored, *self._solved)
        return report | {"analysis_reused": report["analysis_reused"] and self._is_renewed}

    @property
    def unchecked(self) -> LinearOperator[Any]:
        """The inverse by solves without `check`: a preconditioner, whose errors an iteration corrects."""

        def plain(b: Array) -> Array:
            return self.solve(b, check=False)

        def adjoint(b: Array) -> Array:
            return self.solve(b, adjoint=True, check=False)

        return LinearOperator(self.shape, plain, adjoint, plain, self.dtype, adjoint)

    def _matmat(self, b: Array) -> Array:
        return self.solve(b)

    def _rmatmat(self, b: Array) -> Array:
        return self.solve(b, adjoint=True)

    _matvec, _rmatvec = _matmat, _rmatmat

    def __reduce__(self) -> str:
        raise TypeError("factors cannot be pickled or copied: send the matrix, or fork after factoring")


def factor(
    A: Matrix | Analysis,
    method: Method = "auto",
    ordering: Ordering = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    *,
    values: Array = None,
    verify: bool = False,
    **options: Unpack[Options],
) -> Factors:
    """Analyse and factor A, or `values` on its pattern. Stored zeros belong to the pattern.

    Some singular matrices are found out only by the first checked solve. `verify` tests each factorization
    at once, and so also gives its inertia.
    """
    return Factors(*analyse_for(A, values, 1, method, ordering, backend, threads, options), verify)

"""The analysis of a pattern, which any number of factors can share."""

from __future__ import annotations

import weakref
from typing import Any, Unpack

from ._arrays import Array, Torch, library_of
from ._options import Backend, Method, Options, Ordering, settle
from ._reports import Report, describe, require
from ._runtime import native
from ._sparse import Matrix, Pattern, is_sparse, split


class Analysis:
    """What `analyse` returns. It can stand in A's place for `factor`, `Batch` and `spsolve.torch.solve`."""

    def __init__(
        self, pattern: Pattern, values: Array, is_sample: bool, context: object, settings: dict[str, Any]
    ) -> None:
        outcome = native.analyse(context, pattern.export(values), is_sample, settings)
        self._handle = require(outcome, pattern.shape)
        self._report = outcome[1]
        self._context, self._settings = context, settings
        self._pattern = pattern.copy()
        self._entries: int = values.shape[0]
        self._is_complex = library_of(values).is_complex(values)
        self._unsorted: weakref.ref[Matrix] | None = None
        self.shape = pattern.shape

    @property
    def report(self) -> Report:
        """With the method, and the size and memory that the factors will have."""
        return describe(self.shape, self._report)

    def _watch(self, a: Matrix) -> Analysis:
        """SciPy sorts a matrix in place when that suits it, after which its `data` is in another order."""
        if not getattr(a, "has_canonical_format", True):
            self._unsorted = weakref.ref(a)
        return self

    def _is_in_doubt(self, values: Array) -> bool:
        """Most operations sort a compressed matrix, so another's `data` may be sorted where its is not."""
        if self._unsorted is None:
            return False
        source = self._unsorted()
        if source is not None and not self._pattern.equals(split(source)[0]):
            return True
        is_own = source is not None and values is source.data
        return not (is_own or self._pattern.format == "coo" or isinstance(library_of(values), Torch))

    def _fit(self, values: Array, dimensions: int) -> tuple[Analysis, Array]:
        """Bare values as the library takes them, with an analysis for their field."""
        if self._pattern.is_converted:
            raise ValueError(
                "bare values need an A in CSR, CSC, COO or square-block BSR format: give the matrix"
            )
        if self._is_in_doubt(values):
            raise ValueError(
                "the order of bare values is in doubt, as A was analysed unsorted and SciPy sorts in place: "
                "give the matrix, or call A.sum_duplicates() before the analysis"
            )
        library = library_of(values)
        values = library.numbers(values, "`values`", self._is_complex)
        if self._pattern.format == "bsr" and values.ndim == dimensions + 2:
            values = values.reshape(*values.shape[:-3], -1)
        if values.ndim != dimensions or values.shape[-1] != self._entries:
            raise ValueError(
                f"`values` has the shape {tuple(values.shape)}, but A has {self._entries} entries"
            )
        if library.is_complex(values) == self._is_complex:
            return self, values
        blank = library_of(self._pattern.row).empty((self._entries,), True, self._pattern.row)
        analysis = Analysis(self._pattern, blank, False, self._context, self._settings)
        analysis._unsorted = self._unsorted
        return analysis, values

    def _take(self, a: Matrix) -> tuple[Analysis, Array]:
        """The same for a matrix, which gets a new analysis if its pattern is another; or for bare values."""
        if not is_sparse(a):
            library = library_of(a)
            a = a if isinstance(library, Torch) else library.numbers(a, "A")
            if a.ndim != 2:
                return self._fit(a, 1)
        pattern, values = split(a)
        if pattern.shape != self.shape:
            raise ValueError(f"A has the shape {pattern.shape}, but had {self.shape}")
        library = library_of(values)
        if self._is_complex:
            values = library.numbers(values, "A", True)
        if self._pattern.equals(pattern) and library.is_complex(values) == self._is_complex:
            return self._watch(a) if self._unsorted else self, values
        return Analysis(pattern, values, False, self._context, self._settings)._watch(a), values


def analyse(
    A: Matrix,
    method: Method = "auto",
    ordering: Ordering = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    **options: Unpack[Options],
) -> Analysis:
    """Analyse A's pattern, stored zeros included. Its values are a sample that guides the choices."""
    pattern, values = split(A)
    return Analysis(
        pattern, values, True, *settle(method, ordering, backend, threads, options, values)
    )._watch(A)


def require_no_options(
    method: Method, ordering: Ordering, backend: Backend, threads: int | None, options: Options
) -> None:
    if {method, ordering, backend} != {"auto"} or threads or options:
        raise TypeError("an Analysis has its options already")


def analyse_for(
    A: Matrix | Analysis,
    values: Array,
    dimensions: int,
    *choices: *tuple[Method, Ordering, Backend, int | None, Options],
) -> tuple[Analysis, Array]:
    """For factors of these values, or of A's own if they are None. They will be its sample."""
    if isinstance(A, Analysis):
        require_no_options(*choices)
        if values is None:
            raise TypeError("an Analysis keeps no values, so `values` must give them")
        return A._take(values) if dimensions == 1 else A._fit(values, dimensions)
    pattern, own = split(A)
    analysis = Analysis(pattern, own, False, *settle(*choices, own, values))
    analysis, values = (analysis, own) if values is None else analysis._fit(values, dimensions)
    return analysis._watch(A), values

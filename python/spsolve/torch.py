"""A sparse solve that PyTorch can differentiate."""

from __future__ import annotations

from typing import Any, Unpack

import torch
from torch.utils.dlpack import from_dlpack

from ._analysis import Analysis, analyse_for
from ._batch import Batch
from ._factors import Factors
from ._options import Backend, Method, Options, Ordering
from ._sparse import Matrix, Pattern, split, split_tensor

__all__ = ["solve"]


def _coordinates(pattern: Pattern, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """The row and the column of each value."""
    row, col = (from_dlpack(indices).to(device, torch.int64) for indices in (pattern.row, pattern.col))
    if pattern.format in ("csr", "bsr"):
        row = torch.repeat_interleave(row.diff())
    elif pattern.format == "csc":
        col = torch.repeat_interleave(col.diff())
    size, within = pattern.block, torch.arange(pattern.block**2, device=device)
    return (size * row[:, None] + within // size).ravel(), (size * col[:, None] + within % size).ravel()


class _Solve(torch.autograd.Function):
    """X = A^-1 B or A^-H B, for blocks of columns, with factors that have been made from `values`."""

    @staticmethod
    def forward(
        values: torch.Tensor, b: torch.Tensor, factors: Factors | Batch, adjoint: bool
    ) -> torch.Tensor:
        """A column that is not finite gives NaN, by which a training loop knows to skip its step."""
        is_finite = b.isfinite().all(-2, keepdim=True)
        return torch.where(is_finite, factors.solve(b.where(is_finite, 0), adjoint=adjoint), torch.nan)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:  # noqa: ANN401
        values, _, ctx.factors, ctx.adjoint = inputs
        ctx.save_for_backward(values, output)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:  # noqa: ANN401
        """It is made of this function again, and so has derivatives of its own."""
        values, x = ctx.saved_tensors
        for_b = _apply(values, gradients[0], ctx.factors, not ctx.adjoint)
        if not ctx.needs_input_grad[0]:
            return None, for_b, None, None
        row, col = _coordinates(ctx.factors._analysis._pattern, x.device)
        left, right = (x, for_b) if ctx.adjoint else (for_b, x)
        for_values = -(left[..., row, :] * right[..., col, :].conj()).sum(-1)
        return (for_values if values.is_complex() else for_values.real).to(values.device), for_b, None, None


def _apply(values: torch.Tensor, b: torch.Tensor, factors: Factors | Batch, adjoint: bool) -> torch.Tensor:
    x: torch.Tensor = _Solve.apply(values, b, factors, adjoint)  # type: ignore[no-untyped-call]
    return x


def _one_of_batch(a: torch.Tensor) -> torch.Tensor:
    """The first of a batch of compressed matrices, which must all have its pattern."""
    pattern, values = split_tensor(a)
    if (
        a.ndim != 3
        or values.ndim != 2
        or any(bool((each != each[:1]).any()) for each in (pattern.row, pattern.col))
    ):
        raise ValueError("a batch of sparse tensors must have one batch dimension, and one pattern")
    return a.detach()[0]


def _require_sorted(pattern: Pattern, device: torch.device) -> None:
    row, col = _coordinates(pattern, device)
    outer, inner = (col, row) if pattern.format == "csc" else (row, col)
    if bool(((outer * pattern.shape[0] + inner).diff() <= 0).any()):
        raise ValueError(
            "PyTorch misplaces the gradient of unsorted or repeated entries: pass `values` apart"
        )


def _own_values(a: Matrix) -> torch.Tensor:
    if isinstance(a, Analysis):
        raise TypeError("an Analysis keeps no values, so `values` must give them")
    values: torch.Tensor = (
        split_tensor(a)[1] if isinstance(a, torch.Tensor) else torch.asarray(split(a)[1], copy=True)
    )
    return values


def solve(
    A: Matrix | Analysis,
    b: torch.Tensor,
    values: torch.Tensor | None = None,
    *,
    method: Method = "auto",
    ordering: Ordering = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    **options: Unpack[Options],
) -> torch.Tensor:
    """Solve A x = b for a square A, with gradients for b and for A's stored values from the same factors.

    A is a sparse tensor, a SciPy matrix, or an Analysis, which a loop should reuse. `values` takes the place
    of A's own. If it has a row for each of several systems, b has the shape (systems, n) or (systems, n, k).
    x lies where b does, and has the dtype of their product.
    """
    if not isinstance(b, torch.Tensor) or not isinstance(values, torch.Tensor | None):
        raise TypeError("b and `values` must be tensors")
    if isinstance(A, torch.Tensor) and A.layout not in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
        raise TypeError(f"A must have the COO, CSR or CSC layout, but has {A.layout}")
    is_own, follows_b = values is None, values is None and not isinstance(A, torch.Tensor)
    values = _own_values(A) if values is None else values
    dtype = torch.promote_types(b.dtype, values.dtype)
    if follows_b and b.is_floating_point() | b.is_complex():  # a constant does not raise b's precision
        dtype = torch.promote_types(b.dtype, torch.complex64) if values.is_complex() else b.dtype
    if isinstance(A, torch.Tensor) and A.ndim > 2:
        A = _one_of_batch(A)
    if len(A.shape) != 2 or A.shape[0] != A.shape[1]:
        raise ValueError(f"A must be square, but has the shape {tuple(A.shape)}")
    if values.ndim not in (1, 2) or b.ndim - values.ndim not in (0, 1):
        raise ValueError(
            f"b of the shape {tuple(b.shape)} does not suit values of the shape {tuple(values.shape)}"
        )

    with torch.no_grad():
        given = None if is_own and values.ndim == 1 else values
        analysis, numbers = analyse_for(A, given, values.ndim, method, ordering, backend, threads, options)
        factors = Factors(analysis, numbers, False) if values.ndim == 1 else Batch(analysis, numbers)
    if is_own and values.requires_grad:
        _require_sorted(analysis._pattern, values.device)
    is_complex = analysis._is_complex or b.is_complex()
    columns = b.to(torch.complex128 if is_complex else torch.float64)
    x = _apply(values, columns if b.ndim > values.ndim else columns[..., None], factors, False)
    x = x if b.ndim > values.ndim else x[..., 0]
    is_kept = dtype.is_complex or (dtype.is_floating_point and not is_complex)
    return x.to(dtype) if is_kept else x

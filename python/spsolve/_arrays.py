"""The little that we ask of NumPy, CuPy and PyTorch, in one form."""

import importlib
import sys
from functools import cache
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # of any of the three, two of which are optional

_REAL, _COMPLEX = np.dtype(np.float64), np.dtype(np.complex128)
_NARROW, _WIDE = np.dtype(np.int32), np.dtype(np.int64)
_DEFAULT_STREAM = 1  # DLPack's name for the one whose work the library waits for


class NumPy:
    def __init__(self, module: ModuleType) -> None:
        self.xp = module

    def numbers(self, array: Array, name: str, is_complex: bool = False) -> Array:
        """In double precision and contiguous, by rows or by columns. Copies only if it must."""
        array = self.xp.asarray(array)
        dtype = _COMPLEX if is_complex or array.dtype.kind == "c" else _REAL
        if array.dtype == dtype and self._is_ready(array):
            return array
        if not np.can_cast(array.dtype, dtype):
            raise TypeError(f"{name} has the dtype {array.dtype}, which does not fit in {dtype}")
        return array.astype(dtype, order="F")

    def _is_ready(self, array: Array) -> bool:
        return bool(array.flags.forc and array.flags.aligned)

    def indices(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Contiguous, and both of 32 or of 64 bits."""
        if first.dtype.kind not in "iu" or second.dtype.kind not in "iu":
            raise TypeError(f"a sparse matrix's indices are {first.dtype} and {second.dtype}, not integers")
        dtype = _NARROW if first.dtype == second.dtype == _NARROW else _WIDE
        return self.xp.ascontiguousarray(first, dtype), self.xp.ascontiguousarray(second, dtype)

    def is_complex(self, array: Array) -> bool:
        return bool(array.dtype.kind == "c")

    def device(self, array: Array) -> int | None:
        """The number of its GPU."""
        return None

    def empty(self, shape: tuple[int, ...], is_complex: bool, beside: Array) -> Array:
        """Stored by columns, as the library works."""
        return self.xp.empty(shape, _COMPLEX if is_complex else _REAL, "F")

    def copy(self, array: Array) -> Array:
        return array.copy()

    def are_equal(self, one: Array, other: Array) -> bool:
        return one.shape == other.shape and not self.xp.count_nonzero(one != other)

    def export(self, array: Array) -> object:
        """For the extension."""
        return array

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def from_numpy(self, array: Array, beside: Array) -> Array:
        return array

    def from_scipy(self, matrix: Array, beside: Array) -> Array:
        """The matrix is sorted and has no repeats."""
        return matrix


class CuPy(NumPy):
    def _is_ready(self, array: Array) -> bool:
        return bool(array.flags.c_contiguous or array.flags.f_contiguous)

    def device(self, array: Array) -> int | None:
        return int(array.device.id)

    def empty(self, shape: tuple[int, ...], is_complex: bool, beside: Array) -> Array:
        with beside.device:
            return super().empty(shape, is_complex, beside)

    def export(self, array: Array) -> object:
        return array.__dlpack__(stream=_DEFAULT_STREAM)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def from_numpy(self, array: Array, beside: Array) -> Array:
        with beside.device:
            return self.xp.asarray(array)

    def from_scipy(self, matrix: Array, beside: Array) -> Array:
        matrix = matrix.tocsr() if matrix.format == "bsr" else matrix
        with beside.device:
            return getattr(importlib.import_module("cupyx.scipy.sparse"), f"{matrix.format}_matrix")(matrix)


class Torch(NumPy):
    def numbers(self, array: Array, name: str, is_complex: bool = False) -> Array:
        if array.requires_grad and self.xp.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient, which only spsolve.torch.solve gives")
        dtype = self.xp.complex128 if is_complex or array.is_complex() else self.xp.float64
        array = array.detach().to_dense().to(dtype).resolve_conj().resolve_neg()
        return array if array.ndim == 2 and array.T.is_contiguous() else array.contiguous()

    def indices(self, first: Array, second: Array) -> tuple[Array, Array]:
        return first.contiguous(), second.contiguous()

    def is_complex(self, array: Array) -> bool:
        return bool(array.is_complex())

    def device(self, array: Array) -> int | None:
        return int(array.device.index) if array.is_cuda else None

    def empty(self, shape: tuple[int, ...], is_complex: bool, beside: Array) -> Array:
        dtype = self.xp.complex128 if is_complex else self.xp.float64
        return self.xp.empty(shape[::-1], dtype=dtype, device=beside.device).t()

    def copy(self, array: Array) -> Array:
        return array.clone()

    def are_equal(self, one: Array, other: Array) -> bool:
        return bool(one.device == other.device and self.xp.equal(one, other))

    def export(self, array: Array) -> object:
        return array.__dlpack__(stream=_DEFAULT_STREAM) if array.is_cuda else array.numpy()

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)

    def from_numpy(self, array: Array, beside: Array) -> Array:
        return self.xp.from_numpy(array).to(beside.device)

    def from_scipy(self, matrix: Array, beside: Array) -> Array:
        matrix = matrix.tocsr() if matrix.format == "bsr" else matrix
        values, settings = (
            self.from_numpy(matrix.data, beside),
            {"size": matrix.shape, "check_invariants": False},
        )
        if matrix.format == "coo":
            indices = self.from_numpy(np.array(matrix.coords, _WIDE), beside)
            return self.xp.sparse_coo_tensor(indices, values, is_coalesced=True, **settings)
        offsets, indices = (self.from_numpy(each, beside) for each in (matrix.indptr, matrix.indices))
        return getattr(self.xp, f"sparse_{matrix.format}_tensor")(offsets, indices, values, **settings)


@cache
def _library_of(kind: type) -> NumPy:
    for name, array, library in (("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy)):
        module = sys.modules.get(name)  # there can be no such array unless it is loaded
        if module and issubclass(kind, getattr(module, array)):
            return library(module)
    return NumPy(np)


def library_of(array: Array) -> NumPy:
    """NumPy takes whatever the other two do not."""
    kind: type = type(array)
    return _library_of(kind)


def specimen(array: Array) -> Array:
    """An empty array of its library and device, beside which results can be put without keeping it alive."""
    return library_of(array).empty((0,), False, array)


def unknowns(indices: Array, name: str) -> Array:
    """A copy of a list of indices, as the library takes it."""
    listed = library_of(indices).to_numpy(indices)
    if listed.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but has the shape {listed.shape}")
    if listed.size and listed.dtype.kind not in "iu":
        raise TypeError(f"{name} must list indices, but has the dtype {listed.dtype}")
    return listed.astype(_WIDE)


def columns(array: Array, name: str) -> Array:
    """A copy on the host of a vector or a block, which serves again if a pattern or a field changes."""
    block = library_of(array).to_numpy(array)
    if block.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but has the shape {block.shape}")
    return library_of(block).numbers(block, name).copy(order="F")

"""Newton's method on a power network. The Jacobian keeps its pattern, so each step only refactors."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
import scipy.sparse as sp

import spsolve

Array: TypeAlias = npt.NDArray[Any]


class Network(NamedTuple):
    admittance: "sp.csr_array[Any]"
    power: Array  # that each bus takes in
    magnitude: Array  # of the voltage at first; a generator keeps it
    generators: Array  # the first is the reference bus


def load(ends: Array, impedance: Array, generators: Array) -> tuple[Network, Array]:
    """A network under random loads, and the voltages that they should lead to."""
    n, branches, ends = ends.max() + 1, np.arange(len(impedance), dtype=np.int32), ends.astype(np.int32)
    incidence = sp.csr_array((np.repeat([1.0, -1], len(branches)), (np.tile(branches, 2), ends.ravel())))
    admittance = sp.csr_array(incidence.T @ sp.diags_array(1 / impedance) @ incidence)
    stiffness = incidence.T @ sp.diags_array(1 / abs(impedance)) @ incidence + sp.eye_array(n)
    angle, swell = spsolve.solve(stiffness, np.random.default_rng(1).normal(size=(n, 2))).T
    angle *= 0.2 / abs(incidence @ angle).max()
    voltage = (1 + 0.05 * swell / abs(swell).max()) * np.exp(1j * (angle - angle[generators[0]]))
    magnitude = np.where(np.isin(np.arange(n), generators), abs(voltage), 1)
    return Network(admittance, voltage * (admittance @ voltage).conj(), magnitude, generators), voltage


def newton(network: Network, factor: Callable[[Any], Any] = spsolve.factor) -> Array:
    """The voltages. The unknowns are their angles and then their magnitudes, but for those that are held."""
    y, n = network.admittance, len(network.power)
    row, col = np.arange(n).repeat(np.diff(y.indptr)), y.indices.astype(np.intp)
    diagonal = np.flatnonzero(row == col)
    is_free = np.ones(2 * n, bool)
    is_free[network.generators[0]] = is_free[n + network.generators] = False

    # The four blocks have the admittances' pattern. `source` has each entry's place among their values.
    blocks = [sp.csr_array((k * y.nnz + np.arange(y.nnz), y.indices, y.indptr)) for k in range(4)]
    source = sp.csc_array(sp.block_array([blocks[:2], blocks[2:]]))[:, is_free][is_free]

    state, factors = np.r_[np.zeros(n), network.magnitude], None
    for _ in range(20):
        voltage = state[n:] * np.exp(1j * state[:n])
        power = voltage * (network.admittance @ voltage).conj()
        mismatch = np.r_[(power - network.power).real, (power - network.power).imag][is_free]
        if abs(mismatch).max() < 1e-8:
            return np.asarray(voltage)
        terms = voltage[row] * (y.data * voltage[col]).conj()
        by_angle, by_magnitude = -1j * terms, terms * (1 / state[n:])[col]
        by_angle[diagonal] += 1j * power
        by_magnitude[diagonal] += power / state[n:]
        values = np.r_[by_angle.real, by_magnitude.real, by_angle.imag, by_magnitude.imag][source.data]
        if factors is None:
            factors = factor(sp.csc_array((values, source.indices, source.indptr)))
        else:
            factors.refactor(values)
        state[is_free] -= factors.solve(mismatch)
    raise RuntimeError("Newton's method has not converged")


def main() -> None:
    bus = np.arange(60 * 60).reshape(60, 60)
    ends = np.hstack(
        [[bus[:, :-1].ravel(), bus[:, 1:].ravel()], [bus[:-1, ::4].ravel(), bus[1:, ::4].ravel()]]
    )
    network, voltage = load(ends, np.full(ends.shape[1], 0.002 + 0.02j), bus.ravel()[::7])
    print(f"the voltages are off by {abs(newton(network) - voltage).max():.1e}")


if __name__ == "__main__":
    main()

"""An elastic body of unit masses: its motion in time, and its lowest modes. Each needs one factorization."""

import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

import spsolve

Array: TypeAlias = npt.NDArray[Any]
Matrix: TypeAlias = "sp.csc_array[Any]"


def cantilever(sides: tuple[int, int, int]) -> Matrix:
    """The stiffness of a lattice with springs between all neighbours, held at one end."""
    points = np.indices(sides).reshape(3, -1)
    stiffness = sp.csc_array((points.size, points.size))
    for step in np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]):
        ends = points.T + step
        near = np.flatnonzero(((ends >= 0) & (ends < sides)).all(axis=1))
        far = np.ravel_multi_index(tuple(ends[near].T), sides)
        nodes = sp.eye_array(points.shape[1], format="csr")
        stretch = sp.kron(nodes[far] - nodes[near], [step / (step @ step)], format="csc")
        stiffness += stretch.T @ stretch
    held = 3 * sides[1] * sides[2]
    return stiffness[held:, held:]


def move(
    stiffness: Matrix, force: Array, dt: float, steps: int, factor: Callable[[Matrix], Any] = spsolve.factor
) -> Array:
    """The displacement under a sudden force, by Newmark's trapezoidal rule."""
    inertia = 4 / dt**2
    factors = factor(sp.csc_array(stiffness + inertia * sp.eye_array(len(force))))
    u, velocity, acceleration = np.zeros_like(force), np.zeros_like(force), force
    for _ in range(steps):
        coasting = u + dt * velocity + acceleration / inertia
        u = factors.solve(force + inertia * coasting)
        previous, acceleration = acceleration, inertia * (u - coasting)
        velocity = velocity + dt / 2 * (previous + acceleration)
    return u


def frequencies(stiffness: Matrix, count: int, factor: Callable[[Matrix], Any] = spsolve.factor) -> Array:
    """By shift and invert. The factors are the operator that SciPy asks for."""
    squares = eigsh(stiffness, count, sigma=0, OPinv=factor(stiffness), v0=np.ones(stiffness.shape[0]))[0]
    return np.asarray(np.sqrt(np.sort(squares)))


def main() -> None:
    stiffness = cantilever((30, 5, 4))
    lowest = frequencies(stiffness, 10)
    print("frequencies:", *(f"{frequency:.4f}" for frequency in lowest))
    weight = np.tile([0, 0, -1e-5], stiffness.shape[0] // 3)
    sag = move(stiffness, weight, np.pi / lowest[0] / 200, 200)[-1] / spsolve.solve(stiffness, weight)[-1]
    print(f"after half a period the tip has sunk {sag:.1f} times as far as at rest")


if __name__ == "__main__":
    main()

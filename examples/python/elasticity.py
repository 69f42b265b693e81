"""A steel beam that sags under its own weight, solved by CG and multigrid.

Multigrid must know the motions that cost no energy. It finds the shifts by itself, but the turns only from
the nodes' coordinates.
"""

import itertools
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import scipy.sparse as sp

import spsolve

Array: TypeAlias = npt.NDArray[Any]
Matrix: TypeAlias = "sp.csr_array[Any]"

YOUNG, POISSON, WEIGHT = 2e11, 0.3, 7.7e4  # in pascals, and newtons for each cubic metre
CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


def brick(edge: float) -> Array:
    """The stiffness of a trilinear cube, by Gauss's rule of eight points."""
    shear = YOUNG / (2 + 2 * POISSON)
    lame = 2 * shear * POISSON / (1 - 2 * POISSON)
    stiffness = np.zeros((8, 3, 8, 3))
    for point in 0.5 + (CORNERS - 0.5) / np.sqrt(3):
        hats = np.where(CORNERS, point, 1 - point)
        slopes = (2 * CORNERS - 1) * hats.prod(axis=1, keepdims=True) / hats
        stiffness += lame * np.einsum("ai,bj->aibj", slopes, slopes)
        stiffness += shear * np.einsum("aj,bi->aibj", slopes, slopes)
        stiffness += shear * np.einsum("ak,bk,ij->aibj", slopes, slopes, np.eye(3))
    return stiffness.reshape(24, 24) * edge / 8


def beam(cells: tuple[int, int, int], edge: float) -> tuple[Matrix, Array, Array]:
    """The stiffness, the load and the coordinates, without the nodes that are clamped at x = 0."""
    sides = [count + 1 for count in cells]
    points = np.indices(sides).reshape(3, -1).T
    corners = np.indices(cells).reshape(3, -1, 1) + CORNERS.T[:, None]
    nodes = np.ravel_multi_index(tuple(corners), sides)
    unknowns = (3 * nodes[:, :, None] + np.arange(3)).reshape(-1, 24)
    rows, cols, values = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None, :], brick(edge))
    stiffness = sp.csr_array((values.ravel(), (rows.ravel(), cols.ravel())))
    load = np.outer(np.bincount(nodes.ravel()), [0, 0, -WEIGHT * edge**3 / 8])
    held = sides[1] * sides[2]
    return stiffness[3 * held :, 3 * held :], load[held:].ravel(), edge * points[held:]


def main() -> None:
    length, height = 3.0, 0.3
    stiffness, load, coords = beam((60, 6, 6), height / 6)
    for label, given in (("without", None), ("with", coords)):
        solver = spsolve.factor(stiffness, "cg", preconditioner="amg", tol=1e-8, coords=given)
        displacement = solver.solve(load)
        print(f"{label} coordinates: {solver.report['iterations']} iterations")
    theory = -1.5 * WEIGHT * length**4 / (YOUNG * height**2)
    print(f"the tip sinks by {displacement[-1] / theory:.3f} of what beam theory says")


if __name__ == "__main__":
    main()

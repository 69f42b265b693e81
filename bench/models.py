"""Nine seeded model problems: stencils, random meshes and the like."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import Delaunay

from family import Array, Matrix, Problem, bordered


def stencil(side: int, dims: int, taps: tuple[float, ...] = (-1.0, 2.0, -1.0)) -> Matrix:
    line = sp.diags(taps, (-1, 0, 1), (side, side), format="csr")
    grid = line
    for _ in range(dims - 1):
        grid = sp.kronsum(grid, line, format="csr")
    return grid


def mesh_edges(count: int, dims: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Points of a jittered grid, numbered at random, and the short edges of their Delaunay mesh."""
    side = round(count ** (1 / dims))
    points = np.indices((side,) * dims).reshape(dims, -1).T + rng.uniform(-0.45, 0.45, (side**dims, dims))
    start, neighbour = Delaunay(points).vertex_neighbor_vertices
    tail = np.repeat(np.arange(len(points)), np.diff(start))
    keep = (tail < neighbour) & (np.linalg.norm(points[tail] - points[neighbour], axis=1) < 2.5)
    label = rng.permutation(len(points))
    return points[np.argsort(label)], label[tail[keep]], label[neighbour[keep]]


def incidence(tail: Array, head: Array, nodes: int) -> Matrix:
    edge = np.arange(len(tail))
    signs = np.r_[np.ones(len(tail)), -np.ones(len(tail))]
    return sp.csr_matrix((signs, (np.r_[edge, edge], np.r_[tail, head])), (len(tail), nodes))


def mesh2d(count: int, rng: np.random.Generator) -> Matrix:
    """Diffusion with random conductances on an unstructured triangle mesh."""
    points, tail, head = mesh_edges(count, 2, rng)
    d = incidence(tail, head, len(points))
    return sp.csr_matrix(d.T @ sp.diags(rng.lognormal(size=len(tail))) @ d + 1e-3 * sp.identity(len(points)))


def truss3d(count: int, rng: np.random.Generator) -> Matrix:
    """Stiffness of a tetrahedral truss, three unknowns a node."""
    points, tail, head = mesh_edges(count, 3, rng)
    axis = points[head] - points[tail]
    axis /= np.linalg.norm(axis, axis=1)[:, None]
    cols = np.c_[3 * tail[:, None] + np.arange(3), 3 * head[:, None] + np.arange(3)]
    rows = np.repeat(np.arange(len(tail)), 6)
    strain = sp.csr_matrix((np.c_[axis, -axis].ravel(), (rows, cols.ravel())), (len(tail), 3 * len(points)))
    return sp.csr_matrix(strain.T @ strain + 1e-3 * sp.identity(3 * len(points)))


def circuit(side: int, rng: np.random.Generator) -> Matrix:
    """A power grid's nodal analysis: controlled sources, hub nets, voltage sources on a zero diagonal."""
    n = side * side
    grid = sp.triu(stencil(side, 2), 1).tocoo()
    keep = rng.random(grid.nnz) < 0.8
    tail = np.r_[grid.row[keep], rng.choice(n, 8).repeat(n // 400)]
    head = np.r_[grid.col[keep], rng.integers(0, n, 8 * (n // 400))]
    d = incidence(tail, head, n)
    g = d.T @ sp.diags(10 ** rng.uniform(-3, 3, len(tail))) @ d + 1e-4 * sp.identity(n)
    at = rng.choice(n - 2 * side - 3, n // 5, replace=False)
    g = g + sp.csr_matrix((10 ** rng.uniform(-3, 1, len(at)), (at, at + side + 2)), (n, n))
    fixed = sp.identity(n, format="csr")[rng.choice(n, n // 20, replace=False)]
    return bordered(sp.csr_matrix(g), fixed)


def kkt(side: int, rng: np.random.Generator) -> Matrix:
    """Optimality system of a PDE-constrained fit: a zero (2,2) block."""
    k = stencil(side, 3)
    n = k.shape[0]
    constraint = sp.hstack([k, -sp.identity(n)])
    return bordered(sp.csr_matrix(sp.diags(10 ** rng.uniform(-2, 2, 2 * n))), sp.csr_matrix(constraint))


def fit3d(side: int, rng: np.random.Generator) -> Matrix:
    """Weighted least squares: a field from its differences and a few direct readings."""
    grid = sp.triu(stencil(side, 3), 1).tocoo()
    n = side**3
    rows = sp.vstack([incidence(grid.row, grid.col, n), sp.identity(n, format="csr")[::17]])
    return sp.csr_matrix(sp.diags(rng.lognormal(size=rows.shape[0])) @ rows)


def helmholtz3d(side: int, _rng: np.random.Generator) -> Matrix:
    """Damped waves: complex symmetric and indefinite."""
    a = stencil(side, 3).astype(np.complex128)
    a.setdiag(a.diagonal() - (0.4 + 0.02j))
    return a


SUITE = {
    "lap2d": Problem("chol", lambda s, _: stencil(s, 2), 600, 1500),
    "lap3d": Problem("chol", lambda s, _: stencil(s, 3), 50, 100),
    "mesh2d": Problem("chol", mesh2d, 250_000, 1_000_000),
    "truss3d": Problem("chol", truss3d, 20_000, 200_000),
    "convdiff3d": Problem("lu", lambda s, _: stencil(s, 3, (-1.8, 2.0, -0.2)), 44, 90),
    "circuit": Problem("lu", circuit, 450, 1000),
    "kkt3d": Problem("ldl", kkt, 28, 60),
    "helmholtz3d": Problem("ldl", helmholtz3d, 38, 80),
    "fit3d": Problem("qr", fit3d, 36, 60),
}

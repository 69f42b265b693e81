"""Seeded definite matrices on graphs that are unlike the benchmark's even meshes."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.spatial import Delaunay, KDTree

from family import Array, Matrix

Edges = tuple[Array, Array]


def graded(count: int, dims: int, rng: np.random.Generator) -> Edges:
    """A mesh whose cells shrink a thousandfold towards three points."""
    direction = rng.normal(size=(count, dims))
    radius = 10 ** rng.uniform(-3, 0, (count, 1))
    centres = rng.uniform(-0.5, 0.5, (3, dims))
    points = centres[np.arange(count) % 3] + radius * direction / np.linalg.norm(direction, axis=1)[:, None]
    start, neighbour = Delaunay(points).vertex_neighbor_vertices
    return np.repeat(np.arange(count), np.diff(start)), neighbour


def preferential(count: int, links: int, rng: np.random.Generator) -> Edges:
    """Each new vertex links to ends of earlier edges, so the degrees follow a power law."""
    ends = [0, 1]
    for edge, draw in enumerate(rng.random((count - 2) * links)):
        ends += [2 + edge // links, ends[int(draw * len(ends))]]
    return np.array(ends[::2]), np.array(ends[1::2])


def weighted(count: int, exponent: float, rng: np.random.Generator) -> Edges:
    """Two edges a vertex, whose ends are drawn with power-law weights (Chung and Lu)."""
    weight = np.arange(1, count + 1) ** (-1 / (exponent - 1))
    tail, head = rng.choice(count, (2, 2 * count), p=weight / weight.sum())
    return tail, head


def network(count: int, rng: np.random.Generator) -> Edges:
    """Like roads or power lines: each point joins one or two near ones that came before it."""
    points = rng.random((count, 2))
    tail = np.r_[np.arange(1, count), rng.integers(1, count, count // 4)]
    near = np.asarray(KDTree(points).query(points[tail], 12)[1])[:, 1:]
    near = np.r_[near[: count - 1], near[count - 1 :, ::-1]]
    return tail, near[np.arange(len(tail)), np.argmax(near < tail[:, None], axis=1)]


def band(count: int, width: int) -> Edges:
    tail = np.arange(count - width).repeat(width)
    return tail, tail + np.tile(np.arange(1, width + 1), count - width)


GRAPHS: dict[str, Callable[[np.random.Generator], Edges]] = {
    "graded2d": lambda rng: graded(300_000, 2, rng),
    "graded2d-small": lambda rng: graded(20_000, 2, rng),
    "graded3d": lambda rng: graded(60_000, 3, rng),
    "graded3d-small": lambda rng: graded(8_000, 3, rng),
    "power-tree": lambda rng: preferential(300_000, 1, rng),
    "power-2": lambda rng: preferential(40_000, 2, rng),
    "power-4": lambda rng: preferential(15_000, 4, rng),
    "power-2.1": lambda rng: weighted(100_000, 2.1, rng),
    "power-2.7": lambda rng: weighted(50_000, 2.7, rng),
    "random": lambda rng: weighted(25_000, 100, rng),
    "network": lambda rng: network(400_000, rng),
    "band": lambda _: band(300_000, 4),
}


def build(name: str, seed: int = 1) -> Matrix:
    """The graph's Laplacian, shifted."""
    tail, head = GRAPHS[name](np.random.default_rng(seed))
    count = max(tail.max(), head.max()) + 1
    links = sp.csr_matrix((1.0 * (tail != head), (tail, head)), (count, count))
    links = sp.csr_matrix(links + links.T)
    return sp.csr_matrix(sp.diags(np.asarray(links.sum(axis=1)).ravel() + 0.01) - links)

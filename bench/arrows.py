"""Many tiny fronts under one dense top: the normal equations and KKT systems of estimation and planning."""

import numpy as np
import scipy.sparse as sp

from family import Array, Matrix, Problem, bordered


def normal_equations(columns: Array, values: Array, damping: float) -> Matrix:
    """J'J + damping I, for a Jacobian with equally many entries in each row."""
    jacobian = sp.csr_matrix(
        (values.ravel(), columns.ravel(), np.arange(0, values.size + 1, values.shape[1]))
    )
    return sp.csr_matrix(jacobian.T @ jacobian + damping * sp.identity(jacobian.shape[1]))


def bundle(cameras: int, rng: np.random.Generator) -> Matrix:
    """Bundle adjustment: points of three unknowns, each seen by a few cameras of nine along a loop."""
    points = 150 * cameras
    point = np.arange(points).repeat(np.minimum(1 + rng.geometric(0.3, points), 40))
    station = rng.integers(cameras, size=points)[point]
    camera = (station + (rng.standard_t(2, len(point)) * cameras / 40).astype(int)) % cameras
    columns = np.c_[9 * camera[:, None] + np.arange(9), 9 * cameras + 3 * point[:, None] + np.arange(3)]
    return normal_equations(columns.repeat(2, axis=0), rng.normal(size=(2 * len(point), 12)), 1e-2)


def mixed(items: int, rng: np.random.Generator) -> Matrix:
    """Henderson's equations: random intercepts and slopes of subjects, crossed with items."""
    subjects, fixed = 40 * items, 6
    subject = np.arange(subjects).repeat(1 + rng.poisson(9, subjects))
    popularity = rng.lognormal(size=items)
    item = rng.choice(items, len(subject), p=popularity / popularity.sum())
    columns = np.c_[np.tile(np.arange(fixed), (len(item), 1)), fixed + item, fixed + items + 2 * subject]
    values = np.c_[rng.normal(size=(len(item), fixed)), np.ones((len(item), 2)), rng.normal(size=len(item))]
    return normal_equations(np.c_[columns, columns[:, -1] + 1], values, 0.5)


def twostage(scenarios: int, rng: np.random.Generator) -> Matrix:
    """An interior-point step of a stochastic program: small networks that share first-stage capacities."""
    first, nodes, arcs = 300, 60, 150
    tail = np.r_[np.arange(nodes), rng.integers(nodes, size=arcs - nodes)]
    head = (tail + rng.integers(1, 8, arcs)) % nodes
    flows = sp.csr_matrix((rng.uniform(0.5, 1.5, 2 * arcs), (np.r_[tail, head], np.tile(np.arange(arcs), 2))))
    links = sp.csr_matrix(
        (rng.normal(size=first), (rng.integers(nodes, size=first), np.arange(first))), (nodes, first)
    )
    j = sp.hstack([sp.vstack([links] * scenarios), sp.kron(sp.identity(scenarios), flows)], format="csr")
    return bordered(sp.csr_matrix(sp.diags(10 ** rng.uniform(-3, 3, j.shape[1]))), sp.csr_matrix(j))


SUITE = {
    "bundle": Problem("chol", bundle, 250, 1200),
    "mixed": Problem("chol", mixed, 1500, 8000),
    "twostage": Problem("ldl", twostage, 600, 5000),
}

"""Seeded families of small systems that are hard to get right."""

from dataclasses import dataclass

import numpy as np


@dataclass
class System:
    a: np.ndarray
    b: np.ndarray
    basis: np.ndarray | None = None  # of the rows, if A is wide and exactly rank deficient


def normal(rng, shape, is_complex):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape) if is_complex else rng.normal(size=shape)


def weights(rng, count):
    """None, spread evenly in the logarithm, or a few heavy ones; up to 1e30."""
    top = rng.choice([4, 8, 12, 16, 22, 30])
    heavy = rng.random(count) < rng.choice([0.1, 0.3, 0.6])
    return 10.0 ** [np.zeros(count), rng.uniform(0, top, count), top * heavy][rng.integers(3)]


def with_side(rng, a, weight):
    """b is random in the rows' own units or in common ones, or is met by a random x, or nearly."""
    a = a * weight[:, None]
    noise, image = normal(rng, len(a), np.iscomplexobj(a)), a @ rng.normal(size=a.shape[1])
    return System(a, [weight * noise, noise, image, image + 1e-6 * weight * noise][rng.integers(4)])


def weighted(rng, a):
    if rng.random() < 0.3:
        a = a * 10.0 ** rng.uniform(-8, 8, a.shape[1])
    return with_side(rng, a, weights(rng, len(a)))


def spectrum(rng, count):
    """Falls evenly, at its end only, or after its start; by up to 1e20."""
    place = np.linspace(0, 1, count)
    return 10.0 ** (-rng.uniform(0, 20) * [place, place, place == 1, place > 0][rng.integers(4)])


def orthonormal(rng, rows, cols, is_complex):
    return np.linalg.qr(normal(rng, (rows, cols), is_complex))[0]


def shape_of(rng, kind):
    short = rng.integers(3, 22)
    long = short + rng.integers(1, 15)
    return {"square": (short, short), "tall": (long, short), "wide": (short, long)}[kind]


def dense(rng, kind):
    rows, cols = shape_of(rng, kind)
    rank, is_complex = min(rows, cols), rng.random() < 0.2
    u, v = orthonormal(rng, rows, rank, is_complex), orthonormal(rng, cols, rank, is_complex)
    return weighted(rng, u * spectrum(rng, rank) @ v.conj().T)


def sparse(rng, kind):
    shape = shape_of(rng, kind)
    pattern = (rng.random(shape) < 3 / min(shape)) | np.eye(*shape, dtype=bool)
    a = (
        normal(rng, shape, rng.random() < 0.2)
        * pattern
        * 10.0 ** rng.uniform(-rng.choice([0, 4, 12, 30]), 0, shape)
    )
    return weighted(rng, rng.permutation(a))


def scattered(rng, kind):
    """Entries of three sizes, placed at random, so that no scaling of rows and columns evens them out."""
    shape = shape_of(rng, kind)
    pattern = (rng.random(shape) < 2.5 / min(shape)) | np.eye(*shape, dtype=bool)
    top = rng.choice([4, 8, 12, 15, 20])
    a = (
        rng.uniform(1, 3, shape)
        * rng.choice([-1, 1], shape)
        * 10.0 ** (top * rng.choice([-1, 0, 0, 1], shape))
    )
    return with_side(rng, a * pattern, np.ones(len(a)))


def symmetric(rng):
    n = rng.integers(3, 25)
    q = orthonormal(rng, n, n, rng.random() < 0.2)
    signs = rng.choice([1, -1], n) if rng.random() < 0.5 else 1
    scale = np.sqrt(weights(rng, n))
    a = scale[:, None] * (q * (signs * spectrum(rng, n)) @ q.conj().T) * scale
    return with_side(rng, (a + a.conj().T) / 2, np.ones(n))


def interior_point(rng):
    """[D J'; J -E] near a solution, where D has entries from 1e-16 to 1e16."""
    n = rng.integers(6, 30)
    m = rng.integers(2, n)
    jacobian = rng.normal(size=(m, n)) * (rng.random((m, n)) < 3 / n) + np.eye(m, n)
    top = rng.choice([8, 12, 14, 16])
    exponents = (
        rng.choice([-top, top], n) + rng.uniform(-1, 1, n)
        if rng.random() < 0.6
        else rng.uniform(-top, top, n)
    )
    lower = -np.diag(10.0 ** rng.uniform(-top, 0, m) * (rng.random(m) < rng.choice([0, 0.5])))
    a = np.block([[np.diag(10.0**exponents), jacobian.T], [jacobian, lower]])
    if rng.random() < 0.3:  # with its rows in another order, LU gets it
        a = rng.permutation(a)
    return with_side(rng, a, np.ones(n + m))


def triangular(rng):
    n = rng.integers(5, 50)
    band = rng.choice([1, 3, n])
    a = np.triu(np.tril(rng.normal(size=(n, n)) * rng.choice([1, 3, 6]), -1), -band) + np.diag(
        rng.uniform(0.5, 1, n)
    )
    system = weighted(rng, a if rng.random() < 0.5 else a.T)
    if rng.random() < 0.3:
        order = rng.permutation(n)
        return System(system.a[order], system.b[order])
    return system


def springs(rng):
    """A grounded network in which some links are nearly rigid."""
    n = rng.integers(5, 30)
    a = np.zeros((n, n))
    a[0, 0] = 1
    stiff = 10.0 ** rng.uniform(6, 17)
    for i, j in [(i, i - 1) for i in range(1, n)] + [rng.choice(n, 2, replace=False) for _ in range(n // 3)]:
        a[np.ix_([i, j], [i, j])] += (
            rng.uniform(1, 2) * rng.choice([1, 1, stiff]) * np.array([[1, -1], [-1, 1]])
        )
    return with_side(rng, a, np.ones(n))


def polynomial(rng, kind):
    rows, cols = shape_of(rng, "square" if kind == "square" else "tall")
    a = np.vander(np.sort(rng.uniform(0, rng.choice([1, 10]), rows)), cols, increasing=True)
    return with_side(rng, a.T if kind == "wide" else a, weights(rng, cols if kind == "wide" else rows))


def incidence(rng, nodes, edges):
    a = np.zeros((edges, nodes))
    for e in range(edges):
        a[e, (e + 1, rng.integers(e + 1)) if e < nodes - 1 else rng.choice(nodes, 2, replace=False)] = 1, -1
    return a


def heavy_loops(rng):
    """Readings of each unknown, and heavy constraints on differences, which close loops or repeat."""
    n = rng.integers(4, 16)
    constraints = incidence(rng, n, 2 * n)[rng.choice(2 * n, rng.integers(2, n + 3))]
    weight = 10.0 ** rng.choice([4, 8, 10, 14, 20, 30])
    misclosure = rng.choice([0, 1e-2]) * rng.normal(size=len(constraints))
    targets = constraints @ rng.integers(-9, 9, n) + misclosure
    return System(np.r_[np.eye(n), weight * constraints], np.r_[rng.normal(size=n), weight * targets])


def network_barrier(rng):
    """A late step towards a flow of least cost, in which the arcs in use close loops or leave nodes apart."""
    nodes = rng.integers(4, 12)
    j = incidence(rng, nodes, nodes + rng.integers(2, 10)).T[1:]
    m, n = j.shape
    j = j * rng.uniform(0.5, 2, j.shape) if rng.random() < 0.5 else j
    d = 10.0 ** (rng.uniform(4, 16) * rng.choice([-1, 1], n) + rng.uniform(-1, 1, n))
    if rng.random() < 0.6:
        a = np.block([[np.diag(d), j.T], [j, np.zeros((m, m))]])
    else:  # with the bounds' multipliers as unknowns too
        pairs = np.c_[np.diag(np.minimum(d, 1)), np.zeros((n, m)), np.diag(np.minimum(1 / d, 1))]
        a = np.r_[np.c_[np.zeros((n, n)), j.T, np.eye(n)], np.c_[j, np.zeros((m, m + n))], pairs]
    return with_side(rng, a, np.ones(len(a)))


def equilibrated_saddle(rng):
    """[I M; M' 0] for weighted rows M, in units that make the light rows look like rounding errors."""
    rows, cols = shape_of(rng, "tall")
    m = rng.normal(size=(rows, cols)) * (
        (rng.random((rows, cols)) < rng.random()) | np.eye(rows, cols, dtype=bool)
    )
    m *= weights(rng, rows)[:, None]
    m /= abs(m).max(axis=0)
    a = np.block([[np.eye(rows), m], [m.T, np.zeros((cols, cols))]])
    return with_side(rng, rng.permutation(a) if rng.random() < 0.3 else a, np.ones(len(a)))


def flow_balances(rng):
    """One balance for each node, so any one is redundant; b agrees exactly, to rounding or not at all."""
    nodes = rng.integers(4, 18)
    a = incidence(rng, nodes, nodes + rng.integers(2, 12)).T
    a = np.r_[a, a[rng.choice(nodes, rng.integers(2))]]
    weight = 2.0 ** np.round(np.log2(weights(rng, len(a))))
    flows = rng.normal(size=a.shape[1])
    sides = [a @ np.round(9 * flows), a @ flows, rng.normal(size=len(a))]
    return System(a * weight[:, None], sides[rng.integers(3)] * weight, np.arange(nodes - 1))


def differences(rng, n, parts):
    """A forest of so many trees, each of whose edges is measured once or twice, in units of its own."""
    edges = np.repeat(incidence(rng, n, n - 1)[rng.permutation(n - 1)[parts - 1 :]], 2, axis=0)
    edges = edges[(np.arange(len(edges)) % 2 == 0) | (rng.random(len(edges)) < 0.5)]
    return edges * rng.lognormal(size=(len(edges), 1))


def bordered(rng, kind):
    """Differences, whose constants are fixed by dense rows of any weight that may be nearly dependent."""
    n, parts = rng.integers(6, 16), rng.integers(1, 5)
    rest = np.r_[differences(rng, n, parts), np.eye(1, n) * 10.0 ** -rng.uniform(0, 16)]
    border = normal(rng, (parts + 1, n), rng.random() < 0.2)
    if rng.random() < 0.4:
        border = np.r_[border, border[:1] + border[1:2] * (1 + 10.0 ** -rng.uniform(0, 17))]
    a = np.r_[rest * weights(rng, len(rest))[:, None], border * 10.0 ** rng.uniform(-9, 9, (len(border), 1))]
    return weighted(rng, a.conj().T if kind == "wide" else a)


def repeated_penalties(rng, kind):
    """Light dense rows under heavy differences that repeat, whose residuals are less certain than x."""
    n = rng.integers(5, 12)
    rest = differences(rng, n, rng.integers(1, 4))
    heavy = rng.random((len(rest), 1)) < rng.choice([0.3, 0.6, 1])
    a = np.r_[rest * 10.0 ** (rng.uniform(14, 32) * heavy), normal(rng, (4, n), rng.random() < 0.2)]
    a = a.conj().T if kind == "wide" else a
    sides = [a @ rng.normal(size=a.shape[1]), rng.normal(size=len(a)).astype(a.dtype)]
    return System(a, sides[rng.integers(2)])


FAMILIES = (
    {
        f"{make.__name__}-{kind}": lambda rng, make=make, kind=kind: make(rng, kind)
        for make in (dense, sparse, scattered, polynomial)
        for kind in ("square", "tall", "wide")
    }
    | {
        f"{make.__name__}-{kind}": lambda rng, make=make, kind=kind: make(rng, kind)
        for make in (bordered, repeated_penalties)
        for kind in ("tall", "wide")
    }
    | {
        make.__name__: make
        for make in (
            symmetric,
            interior_point,
            network_barrier,
            triangular,
            springs,
            heavy_loops,
            equilibrated_saddle,
            flow_balances,
        )
    }
)

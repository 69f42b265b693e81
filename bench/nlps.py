"""Nonlinear programs for Ipopt, written with CasADi. `size` is about the number of their variables."""

from collections.abc import Callable
from typing import Any, TypeAlias

import casadi as ca
import numpy as np
import scipy.sparse as sp

from family import Array

Expression: TypeAlias = Any


class Program:
    def __init__(self) -> None:
        self.variables: list[tuple[Expression, ...]] = []  # each with its start and its bounds
        self.constraints: list[tuple[Expression, ...]] = []
        self.objective: Expression = 0

    def variable(
        self, count: int, start: Array | float = 0, low: Array | float = -np.inf, high: Array | float = np.inf
    ) -> Expression:
        self.variables.append(
            (ca.MX.sym("x", count), *(np.broadcast_to(v, count) for v in (start, low, high)))
        )
        return self.variables[-1][0]

    def require(self, expression: Expression, low: Array | float = 0, high: Array | float = 0) -> None:
        self.constraints.append((expression, *(np.broadcast_to(v, expression.numel()) for v in (low, high))))

    def solve(self, options: dict[str, Any]) -> tuple[float, dict[str, Any]]:
        """The least objective, and Ipopt's statistics."""
        x, start, low, high = (ca.vertcat(*parts) for parts in zip(*self.variables, strict=True))
        g, least, most = (ca.vertcat(*parts) for parts in zip(*self.constraints, strict=True))
        quiet = {"print_level": 0, "sb": "yes"}
        solver = ca.nlpsol(
            "nlp",
            "ipopt",
            {"x": x, "f": self.objective, "g": g},
            {"ipopt": quiet | options, "print_time": False},
        )
        return float(solver(x0=start, lbx=low, ubx=high, lbg=least, ubg=most)["f"]), solver.stats()

    def follow(
        self, states: list[Expression], rates: list[Expression], dt: float, start: list[float]
    ) -> None:
        """By the trapezoidal rule."""
        for state, rate, first in zip(states, rates, start, strict=True):
            self.require(ca.diff(state) - dt / 2 * (rate[1:] + rate[:-1]))
            self.require(state[0] - first)


def times(matrix: Any, vector: Expression) -> Expression:  # noqa: ANN401
    return ca.mtimes(ca.DM(sp.csc_matrix(matrix).sorted_indices()), vector)


def grid(size: float, dimensions: int) -> tuple[Any, Array, float]:
    """The incidence matrix of a square or a cube, its points, and their spacing."""
    side = round(size ** (1 / dimensions))
    number = np.arange(side**dimensions).reshape((side,) * dimensions)
    ends = np.hstack(
        [[np.delete(number, end, axis).ravel() for end in (0, -1)] for axis in range(dimensions)]
    )
    return (
        incidence(ends),
        (np.indices(number.shape).reshape(dimensions, -1) + 1) / (side + 1),
        1 / (side + 1),
    )


def incidence(ends: Array) -> Any:  # noqa: ANN401
    count = ends.shape[1]
    return sp.csr_array((np.repeat([1.0, -1], count), (np.tile(np.arange(count), 2), ends.ravel())))


def laplacian(links: Any, dimensions: int) -> Any:  # noqa: ANN401
    """With zeros beyond the boundary."""
    a = links.T @ links
    return a + sp.diags_array(2 * dimensions - a.diagonal())


def oscillator(p: Program, size: int) -> None:
    """Van der Pol's, with bounds on its control and its state."""
    n = size // 3
    x, v, u = p.variable(n), p.variable(n, low=-0.4), p.variable(n, 0, -0.75, 1)
    p.follow([x, v], [v, (1 - x**2) * v - x + u], 10 / n, [1, 0])
    p.objective = ca.sumsqr(ca.vertcat(x, v, u)) * 10 / n


def pendulum(p: Program, size: int) -> None:
    """Swung up on a cart."""
    n = size // 5
    place, speed, angle = p.variable(n, 0, -1, 1), p.variable(n), p.variable(n, np.linspace(0, np.pi, n))
    spin, push = p.variable(n), p.variable(n, 0, -12, 12)
    p.follow(
        [place, speed, angle, spin],
        [speed, push, spin, -9.8 * ca.sin(angle) - push * ca.cos(angle)],
        2 / n,
        [0] * 4,
    )
    p.require(ca.vertcat(speed[-1], angle[-1] - np.pi, spin[-1]))
    p.objective = ca.sumsqr(push) * 2 / n


def burgers(p: Program, size: int) -> None:
    """A viscous wave that a force along it must calm."""
    side = round((size / 2) ** 0.5)
    u, force, h = p.variable(side**2), p.variable(side**2, 0, -2, 2), 1 / side
    same, up = sp.eye_array(side), sp.eye_array(side, k=1)
    wave = np.r_[np.sin(2 * np.pi * h * np.arange(side)), np.zeros(side**2 - side)]
    linear = sp.kron(same - up.T, same) + sp.kron(same, 2 * same - up - up.T) * 0.02 / h
    p.require(times(linear, u) + times(sp.kron(same, up - up.T), u**2) / 4 - h * force - wave)
    p.objective = (ca.sumsqr(u) + 0.01 * ca.sumsqr(force)) * h


def heating(dimensions: int, thinning: int) -> Callable[[Program, int], None]:
    """A semilinear elliptic equation, with bounds on its source and its temperature."""

    def build(p: Program, size: int) -> None:
        links, points, h = grid(size / 2 / thinning, dimensions)
        n = points.shape[1]
        y, u = p.variable(n, high=0.6), p.variable(n, 0, -5, 25)
        p.require(times(laplacian(links, dimensions), y) + h**2 * (y**3 - u))
        p.objective = (ca.sumsqr(y - np.sin(np.pi * points).prod(axis=0)) + 1e-4 * ca.sumsqr(u)) * h

    return build


def obstacle(p: Program, size: int) -> None:
    """A stiffening membrane over a bump, which holds a given volume."""
    links, points, h = grid(size, 2)
    bump = 0.3 - 4 * ((points - 0.4) ** 2).sum(axis=0)
    inner = links.T.multiply(links.T).sum(axis=1) == 4
    u = p.variable(len(bump), 0.1, np.where(inner, bump, 0), np.where(inner, np.inf, 0))
    p.require(ca.sum1(u) * h**2 - 0.1)
    slope = times(links, u) / h
    p.objective = ca.sum1(slope**2 + 0.1 * slope**4) * h


def dispatch(p: Program, size: int) -> None:
    """An AC optimal power flow in polar form, on a thinned lattice with limits on its lines."""
    rng = np.random.default_rng(1)
    links, points, _ = grid(size / 4, 2)
    n = points.shape[1]
    links = links[(np.arange(links.shape[0]) >= links.shape[0] // 2) | (rng.random(links.shape[0]) < 0.4)]
    near, far, plants = links.maximum(0), (-links).maximum(0), sp.eye_array(n, format="csc")[:, ::7]
    y = 1 / (rng.uniform(0.01, 0.05, links.shape[0]) * (0.1 + 1j))
    angle, v, count = p.variable(n), p.variable(n, 1, 0.95, 1.05), plants.shape[1]
    active, reactive = p.variable(count, 1, 0, 3), p.variable(count, 0, -2, 2)
    load = rng.uniform(0.1, 0.3, n)
    real, imaginary = times(plants, active) - load, times(plants, reactive) - 0.3 * load
    for here, there in ((near, far), (far, near)):
        own, apart = times(here, v), times(here - there, angle)
        along, across = own * (own - times(there, v) * ca.cos(apart)), -own * times(there, v) * ca.sin(apart)
        flow, swing = y.real * along + y.imag * across, y.real * across - y.imag * along
        real, imaginary = real - times(here.T, flow), imaginary - times(here.T, swing)
        p.require(flow**2 + swing**2, -np.inf, 1.2**2)
    p.require(ca.vertcat(real, imaginary, angle[0]))
    p.objective = ca.dot(rng.uniform(1, 3, count), active) + 0.1 * ca.sumsqr(active)


def traffic(p: Program, size: int) -> None:
    """Flows through a grid. The balances of its nodes sum to zero, so every Jacobian is deficient."""
    rng = np.random.default_rng(2)
    links, _, _ = grid(size / 2, 2)
    flow = p.variable(links.shape[0], 0, -1, 1)
    p.require(times(links.T, flow) - links.T @ rng.uniform(-0.9, 0.9, links.shape[0]))
    p.objective = ca.dot(rng.uniform(0.1, 1, links.shape[0]), flow**2 + flow**4)


def twice(p: Program, size: int) -> None:
    """The oscillator, with some equations stated again in other units. MUMPS takes minutes at full size."""
    oscillator(p, size // 10)
    p.require(0.3 * p.constraints[0][0][::7])


def transport(p: Program, size: int) -> None:
    """A linear program with many optima and a redundant equation."""
    side = round((size / 4) ** 0.5)
    plan, ones, same = p.variable(side**2, 1, 0), np.ones((1, side)), sp.eye_array(side)
    p.require(times(sp.vstack([sp.kron(same, ones), sp.kron(ones, same)]), plan) - 1)
    p.objective = ca.dot(np.random.default_rng(3).integers(1, 6, side**2).astype(float), plan)


def contact(p: Program, size: int) -> None:
    """A string above a floor, whose complementarity leaves the feasible set no interior."""
    n = size // 20
    gap, pressure = p.variable(n, 1, 0), p.variable(n, 1, 0)
    load = np.sin(np.linspace(0, 9, n))
    p.require(times(sp.diags_array([-1.0, 2.5, -1], offsets=[-1, 0, 1], shape=(n, n)), gap) - pressure - load)
    p.require(gap * pressure, -np.inf)
    p.objective = ca.sumsqr(gap - 1)


def wells(p: Program, size: int) -> None:
    """A field that starts on the ridge between two wells, where the Hessian is indefinite."""
    links, points, h = grid(size, 2)
    u = p.variable(points.shape[1], 0.05)
    p.require(u[0] - 0.5)
    p.objective = ca.sum1((u**2 - 1) ** 2 - 0.2 * u) * h + 0.05 * ca.sumsqr(times(links, u))


SUITE = {
    "oscillator": oscillator,
    "pendulum": pendulum,
    "burgers": burgers,
    "heating2d": heating(2, 1),
    "heating3d": heating(3, 3),
    "obstacle": obstacle,
    "dispatch": dispatch,
    "wells": wells,
    "traffic": traffic,
    "twice": twice,
    "transport": transport,
    "contact": contact,
}


def build(name: str, size: int) -> Program:
    program = Program()
    SUITE[name](program, size)
    return program

#!/usr/bin/env python3
"""Times the binding, and the loops of examples/python beside SciPy, pypardiso and scikit-sparse."""

import argparse
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pypardiso
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, splu
from sksparse import cholmod, klu, umfpack

import spsolve

import applications
from family import Array

sys.path.append(str(Path(__file__).parents[1] / "examples" / "python"))
import power_flow
import vibration

Matrix: TypeAlias = Any
Solve: TypeAlias = Callable[[Array], Array]
Factor: TypeAlias = Callable[[Matrix], Any]


class Adapter(LinearOperator):
    """Another solver in the shape of spsolve.Factors. `make` returns a function that factors each matrix."""

    def __init__(self, make: Callable[[], Callable[[Matrix], Solve]], a: Matrix) -> None:
        super().__init__(a.dtype, a.shape)  # type: ignore[call-arg]
        self.a, self.factor = a, make()
        self.solve = self.factor(a)

    def refactor(self, values: Array) -> None:
        self.a.data = values
        self.solve = self.factor(self.a)

    def _matvec(self, b: Array) -> Array:
        return self.solve(b)


def ours_unchecked() -> Callable[[Matrix], Solve]:
    kept: list[spsolve.Factors] = []

    def factor(a: Matrix) -> Solve:
        if kept:
            kept[0].refactor(a.data)
        else:
            kept.append(spsolve.factor(a))
        return partial(kept[0].solve, check=False)

    return factor


def superlu(**settings: Any) -> Callable[[Matrix], Solve]:  # noqa: ANN401
    return lambda a: splu(a, **settings).solve


def pardiso(is_definite: bool) -> Callable[[Matrix], Solve]:
    """It is given its best type of matrix, and skips pypardiso's comparison of A before each solve."""
    solver = pypardiso.PyPardisoSolver(mtype=2 if is_definite else 11)

    def factor(a: Matrix) -> Solve:
        rows = sp.csr_matrix(sp.triu(a) if is_definite else a)
        solver.factorize(rows)
        solver.set_phase(33)
        return lambda b: solver._call_pardiso(rows, b)

    return factor


def suitesparse(first: Callable[[Matrix], Any]) -> Callable[[Matrix], Solve]:
    kept: list[Any] = []

    def factor(a: Matrix) -> Solve:
        if kept:
            kept[0].factorize(a)
        else:
            kept.append(first(a))
        return kept[0].solve  # type: ignore[no-any-return]

    return factor


def solvers(is_definite: bool) -> dict[str, Factor]:
    symmetric = {
        "permc_spec": "MMD_AT_PLUS_A",
        "diag_pivot_thresh": 0 if is_definite else 0.01,
        "options": {"SymmetricMode": True},
    }
    firsts = (
        {"CHOLMOD": cholmod.cho_factor}
        if is_definite
        else {"KLU": klu.klu_factor, "UMFPACK": umfpack.umf_factor}
    )
    others: dict[str, Any] = {
        "spsolve, unchecked": ours_unchecked,
        "SciPy": superlu,
        "SciPy, symmetric mode": partial(superlu, **symmetric),
        "SciPy, symmetric, small panels": partial(superlu, relax=1, panel_size=1, **symmetric),
        "pypardiso": partial(pardiso, is_definite),
    } | {f"scikit-sparse, {name}": partial(suitesparse, first) for name, first in firsts.items()}
    if is_definite:  # which is slower for large fronts
        del others["SciPy, symmetric, small panels"], others["SciPy"]
    return {"spsolve": spsolve.factor} | {name: partial(Adapter, make) for name, make in others.items()}


def loops() -> Iterator[tuple[str, bool, Callable[[Factor], Array]]]:
    yield (
        "power flow",
        False,
        partial(power_flow.newton, power_flow.load(*applications.load_grid("pegase9241"))[0]),
    )
    stiffness = sp.csc_array(applications.SUITE["elasticity"].build("small"))
    yield "time steps", True, partial(vibration.move, stiffness, np.ones(stiffness.shape[0]), 10, 200)
    yield "modes", True, partial(vibration.frequencies, stiffness, 10)


def best_of_some(work: Callable[[], Array], seconds: float) -> tuple[float, Array]:
    times: list[float] = []
    while sum(times) < seconds:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def time_binding() -> None:
    """The library's own work on two rows is counted too."""
    a, b = sp.csr_array([[4.0, 1.0], [2.0, 3.0]]), np.ones(2)
    f = spsolve.factor(a, threads=1)
    for call in ("f.solve(b)", "f.solve(b, check=False)", "f.refactor(a.data)", "f.refactor(a)"):
        seconds = min(timeit.repeat(call, number=2000, globals={"f": f, "a": a, "b": b})) / 2000
        print(f"  {call:32}{1e6 * seconds:8.2f} us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the loops whose name holds this")
    parser.add_argument("--seconds", type=float, default=1, help="for which each is repeated")
    args = parser.parse_args()
    print("a call on a 2 x 2 system")
    time_binding()
    for name, is_definite, loop in loops():
        if args.only not in name:
            continue
        print(f"{name}: seconds, their ratio to ours, and the difference from our result")
        ours = None
        for solver, factor in solvers(is_definite).items():
            seconds, result = best_of_some(partial(loop, factor), args.seconds)
            ours = ours or (seconds, result)
            apart = abs(result - ours[1]).max() / abs(ours[1]).max()
            print(f"  {solver:32}{seconds:8.4f}{seconds / ours[0]:7.2f}{apart:9.0e}", flush=True)


if __name__ == "__main__":
    main()

"""Ipopt with spsolve: the same course as with MUMPS, and the verdicts that it rests on."""

import ctypes

import numpy as np
import pytest
import scipy.sparse as sp

import spsolve

import nlps

SINGULAR = -7


@pytest.mark.parametrize("name", nlps.SUITE)
def test_the_same_optimum_as_with_mumps(name):
    program = nlps.build(name, 2000)
    (ours, our_run), (theirs, their_run) = program.solve(spsolve.ipopt_options()), program.solve({})
    assert our_run["return_status"] == their_run["return_status"] == "Solve_Succeeded"
    assert ours == pytest.approx(theirs, rel=1e-7)
    assert our_run["iter_count"] <= 1.1 * their_run["iter_count"] + 1


def test_it_is_us_that_ipopt_calls(capfd):
    nlps.build("oscillator", 60).solve(spsolve.ipopt_options() | {"pardiso_msglvl": 1})
    ctypes.CDLL(None).fflush(None)
    assert "spsolve: phase 22" in capfd.readouterr().out


def test_an_infeasible_program_is_found_out():
    program = nlps.build("oscillator", 300)
    program.require(program.variables[0][0][0] - 2)
    assert program.solve(spsolve.ipopt_options())[1]["return_status"] == "Infeasible_Problem_Detected"


class Caller:
    """Calls the library as Ipopt does, with a pattern that is full."""

    def __init__(self, n):
        self.library = ctypes.CDLL(spsolve.ipopt_options()["pardisolib"])
        self.handles, self.iparm = np.zeros(64, np.intp), np.zeros(64, np.intc)
        self.pattern = sp.csr_array(np.triu(np.ones((n, n))))
        self.send(
            self.library.pardisoinit, self.handles, -2, 0, self.iparm, np.zeros(64), np.zeros(1, np.intc)
        )

    @staticmethod
    def send(function, *arguments):
        arrays = [np.array([a], np.intc) if isinstance(a, int) else a for a in arguments]
        function(*(ctypes.c_void_p(array.ctypes.data) for array in arrays))

    def call(self, phase, a, b=0, x=0):
        p, error = self.pattern, np.ones(1, np.intc)
        matrix = len(a), a[np.triu_indices_from(a)], p.indptr + 1, p.indices + 1
        self.send(
            self.library.pardiso, self.handles, 1, 1, -2, phase, *matrix, 0, 1, self.iparm, 0, b, x, error, 0
        )
        return error[0]


def test_inertia_and_singularity_along_a_barrier(rng):
    """With J = [I B] and H = diag(0, D), the reduced Hessian is D, whatever the rounding."""
    m, free = 6, 9
    n, caller = 2 * m + free, Caller(2 * m + free)
    for step in range(200):
        jacobian = np.hstack([np.eye(m), rng.integers(-2, 3, (m, free))])
        curvature = rng.choice([-1, 1], free, p=[0.2, 0.8]) * 10 ** rng.uniform(-step / 20, step / 20, free)
        is_deficient = step % 3 == 2
        if is_deficient:
            jacobian[0] = 0.3 * jacobian[1] - 0.7 * jacobian[2]
        a = np.block([[np.diag(np.r_[np.zeros(m), curvature]), jacobian.T], [jacobian, np.zeros((m, m))]])
        assert step > 0 or caller.call(11, a) == 0
        assert caller.call(22, a) == (SINGULAR if is_deficient else 0)
        if not is_deficient:
            negatives = m + (curvature < 0).sum()
            assert caller.iparm[21:23].tolist() == [n - negatives, negatives]
            b, x = rng.normal(size=n), np.zeros(n)
            assert caller.call(33, a, b, x) == 0
            assert abs(a @ x - b).max() <= 1e-8 * (abs(a) @ abs(x)).max()
    assert caller.call(-1, a) == 0 and not caller.handles.any()

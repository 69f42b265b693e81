"""Singular but consistent systems, against LAPACK's singular values."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

import spsolve

from systems import CASES, assert_fails, assert_near, assert_solves, draw, floating, laplacian, seeded_systems


def with_dependent_lines(core, rng, count, is_hermitian):
    """Adds rows and columns that are small multiples of others. Rounding leaves those dependent exactly."""
    n = len(core)
    left, right = (
        np.r_[np.eye(n), np.eye(n)[rng.integers(n, size=count)] * rng.choice([-2, 0, 0.5, 1], (count, 1))][
            rng.permutation(n + count)
        ]
        for _ in range(2)
    )
    return left @ core @ (left if is_hermitian else right).T


@pytest.mark.parametrize("family, method", [case for case in CASES if case[1] != "tri"] + [("general", "qr")])
def test_each_method(family, method, backend):
    is_symmetric = (family, "ldl") in CASES
    for system, rng in seeded_systems(family, (1, 8, 30, 70)):
        nullity = int(rng.integers(4))
        a = with_dependent_lines(system.core, rng, nullity, is_symmetric)
        f = spsolve.factor(sp.csr_array(a), method, backend=backend, singular=True)
        basis, wanted = f.nullspace(), scipy.linalg.null_space(a)
        assert f.report["nullity"] == nullity == basis.shape[1]
        assert_near(basis.conj().T @ basis, np.eye(nullity))
        assert_near(basis @ basis.conj().T, wanted @ wanted.conj().T)
        for options, operator in (
            ({}, a),
            ({"adjoint": True}, a.conj().T),
            ({"transpose": True}, a.T),
            ({"check": False}, a),
        ):
            b = operator @ draw(rng, (len(a), 2), (float, complex)[rng.integers(2)])
            assert_solves(operator, f.solve(b, **options), b, 1e-9)
        if f.report["method"] in ("chol", "ldl") and np.array_equal(a, a.conj().T):
            values = np.linalg.eigvalsh(a)
            assert f.report["inertia"] == [(values > 1e-9).sum(), (values < -1e-9).sum(), nullity]


def test_an_inconsistent_side_says_by_how_much(rng, backend):
    a, b = floating(8), draw(rng, 64) + 1
    f = spsolve.factor(a, backend=backend, singular=True)
    for solve in (f.solve, lambda b: spsolve.solve(a, b, backend=backend, singular=True)):
        error = assert_fails("inconsistent", None, solve, b)
        assert error.report["inconsistency"] == pytest.approx(abs(b.sum()) / 8 / np.linalg.norm(b), rel=1e-6)
        assert_solves(a, solve(b - b.mean()), b - b.mean(), 1e-10)
    assert f.nullspace(sparse=True).toarray() == pytest.approx(f.nullspace())
    assert f.report["inconsistency"] < 1e-14 and f.report["inertia"] == [63, 0, 1]
    with pytest.warns(scipy.linalg.LinAlgWarning):
        assert_solves(a, f.solve(b, force=True), b, 1e-10)
    assert_fails("singular", "`singular`", spsolve.solve, a, b - b.mean(), backend=backend)


def path(weights):
    differences = np.diff(np.eye(len(weights) + 1), axis=0)
    return differences.T * weights @ differences


@pytest.mark.parametrize("phase", [1, 1j, np.exp(0.3j)])
def test_a_complex_column_is_judged_as_one(phase, rng, backend):
    a, b = floating(8), draw(rng, (64, 20))
    b -= b.mean(axis=0)
    f = spsolve.factor(a, backend=backend, singular=True)
    assert_near(f.solve(phase * (b + 1e-17j)), phase * f.solve(b))
    assert f.report["forward_error"] < 1e-12
    side = phase * (b[:, 0] + 1e-3j)
    error = assert_fails("inconsistent", None, f.solve, side)
    assert error.report["inconsistency"] == pytest.approx(8e-3 / np.linalg.norm(side))
    with pytest.warns(scipy.linalg.LinAlgWarning):
        assert_near(f.solve(side, force=True), phase * f.solve(b[:, 0]))


def test_a_side_from_a_solution_with_a_large_offset(rng, backend):
    across, along = (sp.csr_array(path(rng.uniform(1, 2, 29))) for _ in range(2))
    a = sp.csr_array(sp.kronsum(across, along))
    wave = np.cos(np.linspace(0, np.pi, 30))
    u = np.outer(wave, wave).ravel()
    f = spsolve.factor(a, backend=backend, singular=True)
    assert abs(f.solve(a @ (u + 1e5)) - u).max() < 1e-8
    assert_fails("inconsistent", None, f.solve, a @ u + 1e-8 * np.linalg.norm(a @ u) / 30)


@pytest.mark.parametrize("weight", [2.0**-30, 2.0**-40])
def test_a_weak_row_takes_a_misfit_only_in_a_fit(weight, backend):
    f = spsolve.factor(sp.csr_array(path([1, weight])), backend=backend, singular=True)
    x = f.solve(np.array([1 + 1e-12, -1, 0]))
    assert abs(x - np.array([2, -1, -1]) / 3).max() <= f.report["forward_error"] < 1e-11
    misfit = 2.0**-20
    with pytest.warns(scipy.linalg.LinAlgWarning):
        x = f.solve(np.array([1 + 3 * misfit, -1, 0]), force=True)
    fit = np.array([1 + 2 * misfit, 0, -misfit / weight])
    assert_near(x, fit - fit.mean())


def test_a_misfit_that_swamps_a_row_costs_digits(backend):
    """The transpose of a Markov generator has columns of very different sizes, and so rows of small terms."""
    q = np.zeros((5, 5))
    q[[0, 1, 2, 3], [4, 0, 4, 1]] = 3 / 64, 2.0**-12, 3 / 64, 512
    q -= np.diag(q.sum(axis=1))
    x = np.array([1.0, 1, 1, 1, 0])
    f = spsolve.factor(sp.csr_array(q), backend=backend, singular=True)
    assert_near(f.solve(q.T @ x, transpose=True), x)
    b = q.T @ x * [1, 1 + 2e-10, 1, 1, 1]
    assert_fails("ill_conditioned", None, lambda: f.solve(b, transpose=True))
    assert abs(f.solve(b, transpose=True, digits=2) - x).max() <= 2 * f.report["forward_error"]


def test_the_nullity_follows_new_values(rng, backend):
    regular = laplacian(6)
    f = spsolve.factor(spsolve.analyse(regular, backend=backend, singular=True), values=regular.data)
    for a, nullity in ((floating(6), 1), (regular, 0), (0 * regular, 36), (floating(6), 1)):
        f.refactor(a)
        b = a @ draw(rng, 36)
        assert_solves(a, f.solve(b), b, 1e-10)
        assert f.nullspace().shape == (36, nullity) and f.report["nullity"] == nullity
        if nullity:
            assert f.slogdet() == (0, -np.inf)
            assert_fails("singular", None, f.inverse_diagonal)
        else:
            assert f.slogdet() == pytest.approx(tuple(np.linalg.slogdet(a.toarray())))
            assert_near(f.inverse_diagonal(), np.linalg.inv(a.toarray()).diagonal())


def test_a_batch(rng, backend):
    members = [floating(5), laplacian(5), 2 * floating(5), floating(5)]
    sides = np.array([a @ draw(rng, 25) for a in members])
    sides[3] += 1
    batch = spsolve.Batch(members[1], [a.data for a in members], backend=backend, singular=True)
    error = assert_fails("inconsistent", "number 3", batch.solve, sides)
    assert error.statuses == ["ok", "ok", "ok", "inconsistent"]
    assert [batch.report(m)["nullity"] for m in range(4)] == [1, 0, 1, 1]
    for a, x, b in zip(members[:3], error.x, sides, strict=False):
        assert_solves(a, x, b, 1e-10)

"""Factors, analyses and batches."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh, gmres

import spsolve

from systems import assert_fails, assert_solves, draw, floating, laplacian, unsymmetric


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr"])
def test_new_values(rng, form):
    a, b = unsymmetric(rng).tobsr((2, 2)).asformat(form), draw(rng, 12)
    f = spsolve.factor(a)
    for step in range(4):
        a.data *= rng.uniform(0.5, 2, a.data.shape)
        f.refactor(a.data if step % 2 else a)
        assert_solves(a, f.solve(b, check=step < 2), b)
        assert_solves(a.T, f.solve(b, transpose=True), b)
        assert f.report["analysis_reused"]


def test_factors_keep_nothing_of_the_callers(rng):
    a = unsymmetric(rng)
    f, kept = spsolve.factor(a), a.copy()
    a.data[:] = a.indices[:] = 0
    f.refactor(kept)
    assert_solves(kept, f.solve(np.ones(12)), np.ones(12))


def test_another_pattern_or_field_is_analysed_anew(rng):
    a, b = unsymmetric(rng), draw(rng, 12)
    moved = sp.csr_array((a.data, (a.indices + 1) % 12, a.indptr))
    f = spsolve.factor(a)
    for other in (moved, a.T, a.toarray(), unsymmetric(rng), a * 1j, a):
        f.refactor(other)
        assert_solves(other, f.solve(b), b)
    f = spsolve.factor(a)
    f.refactor(a.data * (1 + 2j))
    assert_solves(a * (1 + 2j), f.solve(b), b)
    assert f.dtype == complex and not f.report["analysis_reused"]


@pytest.mark.parametrize("form", ["csr", "coo"])
def test_bare_values_of_doubtful_order_are_refused(form):
    a = sp.csr_array(([1.0, 2, 3], [1, 0, 1], [0, 2, 3])).asformat(form)
    assert_solves(a, spsolve.solve_batch(a, [a.data], [[1, 2]])[0], [1, 2])
    f = spsolve.factor(a)
    f.refactor(a.data)
    if form == "csr":
        with pytest.raises(ValueError, match="in doubt"):
            f.refactor(abs(a.copy()).data)
    a = a.copy()
    f.refactor(a)
    abs(a)  # which sorts it
    with pytest.raises(ValueError, match="in doubt"):
        f.refactor(a.data)
    f.refactor(a)
    f.refactor(a.data)
    assert_solves(a, f.solve([1, 2]), [1, 2])
    with pytest.raises(ValueError, match="give the matrix"):
        spsolve.factor(sp.eye_array(3, format="lil")).refactor(np.ones(3))


@pytest.mark.parametrize(
    "bad", [np.ones(3), np.zeros(33), np.full(33, np.nan), sp.eye_array(4), sp.csr_array((9, 9)), "text"]
)
def test_no_solve_answers_for_old_values(bad):
    a, b = laplacian(3), np.ones(9)
    f = spsolve.factor(a)
    with pytest.raises((ValueError, TypeError)):
        f.refactor(bad)
    with pytest.raises(spsolve.Error, match="last refactor has failed"):
        f.solve(b)
    assert f.report["status"] != "ok"
    f.refactor(2 * a.data)
    assert_solves(2 * a, f.solve(b), b)


def test_report():
    a = laplacian(6) - 3.1 * sp.eye_array(36)
    f = spsolve.factor(a, ordering="symamd", backend="cpu", threads=1, verify=True)
    negatives = int((np.linalg.eigvalsh(a.toarray()) < 0).sum())
    wanted = {"rows": 36, "cols": 36, "nnz": a.nnz, "method": "ldl", "ordering": "symamd", "backend": "cpu"}
    wanted |= {
        "status": "ok",
        "threads": 1,
        "inertia": [36 - negatives, negatives, 0],
        "analysis_reused": False,
    }
    assert wanted.items() <= f.report.items() and f.report["forward_error"] is None
    f.solve(np.ones(36), cond=True)
    assert wanted.items() <= f.report.items() and f.report["forward_error"] < 1e-14
    assert f.report["cond"] == pytest.approx(np.linalg.cond(a.toarray(), 1), rel=0.5)
    assert min(f.report["time"][phase] for phase in ("analyse", "factor", "solve")) > 0


def test_verify_finds_singularity_at_once():
    assert_fails("singular", "singular", spsolve.factor, floating(7), verify=True)


def test_one_analysis_serves_many_factors():
    a, b = laplacian(5), np.ones(25)
    analysis = spsolve.analyse(a)
    assert analysis.report["method"] == "chol" and analysis.report["factor_nnz"] >= 25
    many = [spsolve.factor(analysis, values=values) for values in (a.data, 2 * a, -3 * a.data)]
    for f, scale in zip(many, (1, 2, -3), strict=True):
        assert_solves(scale * a, f.solve(b), b)
    with pytest.raises(TypeError, match="has its options"):
        spsolve.factor(analysis, "lu", values=a.data)
    with pytest.raises(TypeError, match="keeps no values"):
        spsolve.factor(analysis)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(many[0])


def test_factors_as_operators(rng):
    a, b = unsymmetric(rng, 30, complex), draw(rng, (30, 2))
    f = spsolve.factor(a)
    for inverse in (f, f.unchecked, spsolve.scipy.splu(a)):
        assert_solves(a, inverse @ b, b)
        assert_solves(a.T, inverse.T @ b[:, 0], b[:, 0])
        assert_solves(a.T.conj(), inverse.H @ b, b)
        near = a + 0.01 * sp.eye_array(30)
        x, failed = gmres(near, b[:, 0], M=inverse, rtol=1e-12, restart=8, maxiter=2)
        assert not failed
        assert_solves(near, x, b[:, 0], 1e-10)
    a = laplacian(40, 1)
    found = eigsh(a, 3, sigma=0.5, OPinv=spsolve.factor(a - 0.5 * sp.eye_array(40)))[0]
    assert found == pytest.approx(
        sorted(sorted(np.linalg.eigvalsh(a.toarray()), key=lambda v: abs(v - 0.5))[:3])
    )


def members(a, values):
    return [sp.csr_array((row, a.indices, a.indptr), a.shape) for row in values]


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("columns", [(), (1,), (3,)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(12, 12), (14, 9)])
def test_batches(rng, dtype, columns, order, shape):
    a = unsymmetric(rng, shape[0], cols=shape[1])
    values = np.asarray(a.data + 0.2 * draw(rng, (5, a.nnz), dtype), order=order)
    sides = np.asarray(draw(rng, (5, shape[0], *columns)), order=order)
    for member, x, b in zip(members(a, values), spsolve.solve_batch(a, values, sides), sides, strict=True):
        assert_solves(member, x, b)


def test_a_batch_takes_new_values(rng):
    a, sides = unsymmetric(rng), draw(rng, (3, 12))
    batch = spsolve.Batch(a, np.tile(a.data, (3, 1)))
    for dtype in (float, complex, float):
        values = a.data + 0.2 * draw(rng, (3, a.nnz), dtype)
        batch.refactor(values)
        for member, x, b in zip(members(a, values), batch.solve(sides, adjoint=True), sides, strict=True):
            assert_solves(member.T.conj(), x, b)
    assert len(batch) == 3 and batch.report(-1)["forward_error"] < 1e-14
    with pytest.raises(ValueError, match=r"must begin with \(3, 12\)"):
        batch.solve(sides.T)
    with pytest.raises(spsolve.Error, match="digits"):
        batch.solve(sides, digits=99)
    with pytest.raises(ValueError, match="2 rows"):
        batch.refactor(values[:2])
    with pytest.raises(ValueError, match="refactor has failed"):
        batch.solve(sides)


def test_a_failure_costs_only_its_own_member():
    a, sides = laplacian(4), np.ones((5, 16))
    values = np.array([np.nan * a.data, a.data, floating(4).data, -a.data, a.data])
    sides[4, 2] = np.inf
    error = assert_fails(
        "invalid_input", "3 of 5 .* number 0: .* is nan", spsolve.solve_batch, a, values, sides
    )
    error = pickle.loads(pickle.dumps(error))
    assert error.statuses == ["invalid_input", "ok", "singular", "ok", "invalid_input"]
    assert np.isnan(error.x[::2]).all()
    assert_solves(a, error.x[1], sides[1])
    assert_solves(-a, error.x[3], sides[3])

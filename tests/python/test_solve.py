"""spsolve.solve, on arrays of every kind, sound or not."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.linalg import LinAlgWarning, hilbert

import spsolve

from systems import assert_fails, assert_solves, draw, floating, laplacian, unsymmetric

FORMS = {
    **{name: lambda a, name=name: a.asformat(name) for name in ("csr", "csc", "coo", "dia", "lil", "dok")},
    "square blocks": lambda a: a.tobsr((3, 3)),
    "oblong blocks": lambda a: a.tobsr((2, 3)),
    "old class": sp.csc_matrix,
    "dense": lambda a: a.toarray(),
    "lists": lambda a: a.toarray().tolist(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("of_a", [float, complex])
@pytest.mark.parametrize("of_b", [float, complex])
def test_every_format_and_field(rng, form, of_a, of_b):
    a, b = unsymmetric(rng, dtype=of_a), draw(rng, (12, 3), of_b)
    assert_solves(a, spsolve.solve(FORMS[form](a), b), b)
    assert_solves(a.T, spsolve.solve(FORMS[form](a), b[:, 0], transpose=True), b[:, 0])
    assert_solves(a.T.conj(), spsolve.solve(FORMS[form](a), b, adjoint=True), b)


def unaligned(b):
    return np.frombuffer(b"x" + b.tobytes(), offset=1).reshape(b.shape)


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        unaligned,
        lambda b: b[::-1],
        lambda b: b[:, ::2],
        lambda b: b[:, :1],
        lambda b: b[:, :0],
        lambda b: np.broadcast_to(b[:1], b.shape),
        lambda b: b.astype(">f8"),
        lambda b: b.astype(np.float16),
        lambda b: (9 * b).astype(np.int8),
        lambda b: b > 0,
        lambda b: b.astype(np.complex64),
    ],
)
def test_any_strides_and_dtypes(rng, change):
    a, b = unsymmetric(rng), change(draw(rng, (12, 4)))
    before = b.copy()
    assert_solves(a, spsolve.solve(a, b), b.astype(np.promote_types(b.dtype, float)))
    assert (b == before).all()


def test_sparse_and_listed_sides(rng):
    a = unsymmetric(rng)
    assert_solves(a, spsolve.solve(a, sp.eye_array(12)), np.eye(12))
    assert_solves(a, spsolve.solve(a, list(range(12))), np.arange(12))


@pytest.mark.parametrize("offsets", [np.int32, np.int64, np.uint8, ">i4"])
@pytest.mark.parametrize("indices", [np.int32, np.int64])
def test_unsorted_and_repeated_entries(offsets, indices):
    a = sp.csr_array((np.array([1, 2, 3, 4, 5]), [1, 0, 0, 1, 1], [0, 3, 5]))
    a.indptr, a.indices = a.indptr.astype(offsets), a.indices.astype(indices).repeat(2)[::2]
    assert_solves(np.array([[5, 1], [0, 9]]), spsolve.solve(a, [1, 2]), [1, 2])
    assert a.indices.tolist() == [1, 0, 0, 1, 1]


@pytest.mark.parametrize("shape", [(15, 9), (9, 15)])
def test_least_squares_and_least_norm(rng, shape):
    a = unsymmetric(rng, shape[0], cols=shape[1])
    assert_solves(a, spsolve.solve(a, np.ones(shape[0])), np.ones(shape[0]))
    assert_solves(a.T, spsolve.factor(a).solve(np.ones(shape[1]), transpose=True), np.ones(shape[1]))


def test_empty_system():
    assert spsolve.solve(sp.csr_array((0, 0)), np.ones(0)).shape == (0,)


def test_ready_arrays_are_not_copied():
    a, b = laplacian(150), np.ones((150**2, 4))
    tracemalloc.start()
    x = spsolve.solve(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes + a.indptr.nbytes


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
@pytest.mark.parametrize("member", ["indptr", "indices", "data"])
@pytest.mark.parametrize("damage", [lambda v: v[:-1], lambda v: v[:0], lambda v: np.concatenate([v[-1:], v])])
@pytest.mark.parametrize("call", [spsolve.analyse, lambda a: spsolve.solve(a, np.ones(12))])
def test_arrays_of_wrong_lengths(rng, form, member, damage, call):
    a = unsymmetric(rng).asformat(form)
    setattr(a, member, damage(getattr(a, member)))
    with pytest.raises(ValueError, match="but should have"):
        call(a)


@pytest.mark.parametrize("member", ["indptr", "indices"])
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
@pytest.mark.parametrize("place", [0, 5, -1])
def test_indices_out_of_range(rng, member, value, place):
    a = unsymmetric(rng)
    getattr(a, member)[place] = value
    assert_fails("invalid_input", "of A", spsolve.factor, a)


@pytest.mark.parametrize(
    ("a", "b", "error", "words"),
    [
        (np.eye(3), np.ones(4), ValueError, r"\(4,\), but must be \(3,\)"),
        (np.eye(3), np.ones((3, 1, 1)), ValueError, "shape"),
        (np.eye(3), 1.0, ValueError, "shape"),
        (np.eye(3), None, TypeError, "dtype object"),
        (np.eye(3), ["a", "b", "c"], TypeError, "dtype"),
        (np.eye(3), np.ones(3, np.longdouble), TypeError, "does not fit"),
        (np.eye(3), [1, np.nan, 1], spsolve.Error, "nan"),
        (np.diag([1, np.inf, 1]), np.ones(3), spsolve.Error, "row 1 and column 1, is inf"),
        (np.ones(3), np.ones(3), ValueError, "two dimensions"),
        (sp.coo_array(np.ones(3)), np.ones(3), ValueError, "two dimensions"),
        ("A.mtx", np.ones(3), TypeError, "dtype"),
    ],
)
def test_bad_operands(a, b, error, words):
    with pytest.raises(error, match=words):
        spsolve.solve(a, b)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"method": "cholesky"}, ValueError, "one of 'auto', 'chol'"),
        ({"ordering": 3}, ValueError, "`ordering` is 3"),
        ({"digits": 16}, ValueError, "digits"),
        ({"digits": 1.5}, ValueError, "whole number"),
        ({"maxit": 0}, ValueError, "from 1"),
        ({"maxit": 10**30}, ValueError, "maxit"),
        ({"tol": 0}, ValueError, "above 0"),
        ({"tol": "small"}, ValueError, "above 0"),
        ({"threads": -2}, ValueError, "threads"),
        ({"unchecked": True}, TypeError, "not among the options"),
        ({"preconditioner": "ic"}, ValueError, "Krylov"),
        ({"transpose": True, "adjoint": True}, ValueError, "not both"),
        ({"method": "cg", "x0": np.ones(2)}, ValueError, "x0 has the shape"),
        ({"memory": 1}, spsolve.Error, "memory"),
        ({"gpu_memory": -1}, ValueError, "gpu_memory"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        spsolve.solve(laplacian(3), np.ones(9), **options)


def test_errors_name_their_cause(rng):
    error = assert_fails("singular", "singular", spsolve.solve, floating(5), np.ones(25))
    assert isinstance(error, np.linalg.LinAlgError)
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.status, str(copy), copy.report) == (error.status, str(error), error.report)
    assert_fails("not_symmetric", "symmetric", spsolve.solve, unsymmetric(rng), np.ones(12), "chol")
    assert_fails("not_positive_definite", "definite", spsolve.solve, -laplacian(3), np.ones(9), "chol")


def test_force_warns_at_the_callers_line():
    a, b = laplacian(20), np.ones(400)
    assert_fails("not_converged", "iterations", spsolve.solve, a, b, "cg", maxit=2)
    with pytest.warns(LinAlgWarning) as caught:
        assert np.isfinite(spsolve.solve(a, b, "cg", maxit=2, force=True)).all()
    assert caught[0].filename == __file__


def test_right_digits():
    a = sp.csr_array(np.round(hilbert(9) * 12252240))  # whole numbers, so that b is exact
    assert abs(spsolve.solve(a, a @ np.ones(9), digits=14) - 1).max() < 1e-14


def test_krylov_methods():
    a, b = laplacian(12), np.ones(144)
    f = spsolve.factor(a, "cg", preconditioner="ic", tol=1e-12)
    x = f.solve(b)
    assert_solves(a, x, b, 1e-10)
    assert f.report["iterations"] > 3 and f.report["preconditioner"] == "ic"
    guess = x.copy()
    f.solve(b, x0=guess, tol=1e-8)
    assert f.report["iterations"] == 0 and (guess == x).all()
    f = spsolve.factor(a, "cg", lower=np.linalg.cholesky(a.toarray()))
    assert_solves(a, f @ b, b)
    assert (f.report["iterations"], f.report["preconditioner"]) == (1, "given")

"""Multigrid, MINRES and LSMR under their Python names."""

import numpy as np
import pytest
import scipy.sparse as sp

import spsolve

import elasticity
from systems import assert_fails, assert_near, draw, laplacian, unsymmetric


@pytest.fixture(scope="module")
def beam():
    return elasticity.beam((24, 4, 4), 0.1)


def assert_converged(a, x, b, tolerance=1e-8):
    assert np.linalg.norm(b - a @ x) <= tolerance * np.linalg.norm(b)


def test_multigrid_takes_few_iterations_and_reports_its_levels(rng, backend):
    a, b = laplacian(60), draw(rng, 3600)
    assert_converged(a, spsolve.solve(a, b, "cg", backend=backend, preconditioner="amg", tol=1e-8), b)
    f = spsolve.factor(a, "cg", backend=backend, preconditioner="amg", tol=1e-8)
    f.solve(b)
    assert f.report["preconditioner"] == "amg" and f.report["iterations"] <= 25
    assert f.report["levels"] > 1 and 1 < f.report["complexity"] < 3
    other = spsolve.factor(a, "cg", preconditioner="ic").report
    assert [other[key] for key in ("levels", "complexity", "given_up", "given_up_for")] == [None] * 4


def test_coordinates_in_any_layout_give_one_answer(beam, backend):
    a, b, coords = beam
    coords = np.rint(10 * coords)
    forms = [coords, np.asfortranarray(coords), coords.astype(int), coords.tolist(), coords.repeat(2, 0)[::2]]
    first, *others = (spsolve.solve(a, b, "cg", backend=backend, tol=1e-8, coords=form) for form in forms)
    assert_converged(a, first, b)
    assert all(np.array_equal(first, x) for x in others)


def test_modes_serve_as_coordinates_do(beam, backend):
    a, b, coords = beam
    turns = [np.cross(axis, coords).ravel() for axis in np.eye(3)]
    modes = np.column_stack([np.tile(np.eye(3), (len(coords), 1)), *turns])
    iterations = []
    for guide in ({"coords": coords}, {"modes": modes}, {"preconditioner": "amg"}):
        f = spsolve.factor(a, "cg", backend=backend, tol=1e-8, **guide)
        assert_converged(a, f.solve(b), b)
        iterations.append(f.report["iterations"])
    assert abs(iterations[0] - iterations[1]) <= 3 and iterations[1] < iterations[2]


def test_the_coordinates_outlive_their_array_and_a_change_of_pattern(beam, backend):
    a, b, coords = beam
    coords = coords.copy()
    f = spsolve.factor(a, "cg", backend=backend, tol=1e-8, coords=coords)
    f.solve(b)
    first = f.report["iterations"]
    coords[:] = np.nan
    for later in (2 * a, sp.coo_array(3 * a)):
        f.refactor(later)
        assert_converged(later, f.solve(b), b)
        assert f.report["preconditioner"] == "amg" and f.report["iterations"] <= first + 2


def test_unfit_coordinates_and_modes_are_refused(beam):
    a, b, coords = beam
    for words, options in {
        "share": {"coords": coords[1:]},
        "real": {"coords": 1j * coords},
        "nan": {"coords": np.where(coords > 1, np.nan, coords)},
        "rows": {"modes": b[1:]},
        "not both": {"coords": coords, "modes": b},
        "no meaning": {"coords": coords, "preconditioner": "ic"},
    }.items():
        assert_fails("invalid_input", words, spsolve.solve, a, b, "cg", **options)
    assert_fails("invalid_input", "Krylov", spsolve.solve, a, b, coords=coords)
    with pytest.raises(ValueError, match="dimensions"):
        spsolve.solve(a, b, "cg", coords=coords[None])
    for word in ("", "given"):
        with pytest.raises(ValueError, match="'parilu', 'amg'"):
            spsolve.solve(a, b, "cg", preconditioner=word)


def test_factors_that_cannot_fit_point_to_multigrid():
    a = laplacian(20, 3)
    assert_fails("out_of_memory", "`preconditioner=amg`", spsolve.factor, a, backend="cpu", memory=2**21)


@pytest.mark.parametrize("dtype", [float, complex])
def test_minres_solves_an_indefinite_system(rng, dtype, backend):
    a, b = laplacian(9) - 1.1 * sp.eye_array(81), draw(rng, (81, 2), dtype)
    assert_converged(a, spsolve.solve(a, b, "minres", backend=backend), b)
    assert_fails("not_symmetric", "symmetric", spsolve.solve, unsymmetric(rng), np.ones(12), "minres")


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("shape", [(30, 12), (12, 30)])
def test_lsmr_agrees_with_lapack(rng, dtype, shape, backend):
    a, b = draw(rng, shape, dtype), draw(rng, shape[0], dtype)
    f = spsolve.factor(sp.csr_array(a), "lsmr", backend=backend)
    x = f.solve(b)
    assert_near(x, np.linalg.lstsq(a, b)[0], 1e-7)
    assert f.report["residual_2norm"] == pytest.approx(np.linalg.norm(b - a @ x), abs=1e-9)
    assert_near(f.solve(x, adjoint=True), np.linalg.lstsq(a.conj().T, x)[0], 1e-7)


def test_the_report_tells_of_a_preconditioner_that_was_given_up(backend):
    swap = sp.csr_array(np.array([[0.0, 1], [2, 0]]))
    f = spsolve.factor(swap, "gmres", backend=backend)
    assert_near(f.solve(np.array([1.0, 2])), np.ones(2))
    assert (f.report["given_up"], f.report["given_up_for"]) == ("ilu", "zero_pivot")

import numpy as np
import pytest
import scipy.stats

import spsolve

import conductivity
import elasticity
import gaussian_field
import hanging_chain
import power_flow
import substructures
import vibration


def last_number(example, capsys):
    example.main()
    return float(capsys.readouterr().out.split()[-1])


def test_power_flow(capsys):
    assert last_number(power_flow, capsys) < 1e-9


def test_conductivity(capsys):
    assert last_number(conductivity, capsys) < 1e-2


def test_elasticity(capsys):
    elasticity.main()
    plain, guided, sag = capsys.readouterr().out.splitlines()
    assert int(guided.split()[-2]) < 0.7 * int(plain.split()[-2])
    assert float(sag.split()[4]) == pytest.approx(1, abs=0.05)


def test_gaussian_field(capsys, rng, backend):
    q = gaussian_field.precision(7, 3.0)
    covariance, f = np.linalg.inv(q.toarray()), spsolve.factor(q, "chol", backend=backend)
    field = gaussian_field.sample(f, rng.normal(size=49))
    wanted = scipy.stats.multivariate_normal(cov=covariance).logpdf(field)
    assert gaussian_field.log_likelihood(q, f, field) == pytest.approx(wanted, rel=1e-10)
    root = gaussian_field.sample(f, np.eye(49))
    assert root @ root.T == pytest.approx(covariance)
    gaussian_field.main()
    *_, likeliest, variances = capsys.readouterr().out.splitlines()
    assert likeliest.endswith(" 8") and float(variances.split()[-1]) == pytest.approx(1, abs=0.05)


def test_substructures(capsys):
    assert last_number(substructures, capsys) < 1e-9


def test_hanging_chain(capsys):
    scale = 0.22964  # of the catenary with 2 a sinh(1 / 2a) = 2
    assert last_number(hanging_chain, capsys) == pytest.approx(scale * (np.cosh(0.5 / scale) - 1), abs=1e-3)


def test_vibration(capsys):
    stiffness = vibration.cantilever((8, 3, 2))
    squares, shapes = np.linalg.eigh(stiffness.toarray())
    assert vibration.frequencies(stiffness, 10) == pytest.approx(np.sqrt(squares[:10]))
    half_period = np.pi / np.sqrt(squares[0])
    moved = vibration.move(stiffness, shapes[:, 0], half_period / 200, 200)
    assert moved * squares[0] == pytest.approx(2 * shapes[:, 0], abs=1e-6)
    vibration.main()
    assert "sunk 2.0 times" in capsys.readouterr().out

import numpy as np
import pytest

import conductivity
import hanging_chain
import power_flow
import vibration


def last_number(example, capsys):
    example.main()
    return float(capsys.readouterr().out.split()[-1])


def test_power_flow(capsys):
    assert last_number(power_flow, capsys) < 1e-9


def test_conductivity(capsys):
    assert last_number(conductivity, capsys) < 1e-2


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

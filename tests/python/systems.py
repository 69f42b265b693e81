"""Matrices, and checks on what is done with them."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import scipy.sparse as sp

import spsolve


def draw(rng, shape, dtype=float):
    values = rng.normal(size=shape)
    return values + 1j * rng.normal(size=shape) if dtype is complex else values


def unsymmetric(rng, n=12, dtype=float, cols=None):
    shape = n, cols or n
    return sp.csr_array(draw(rng, shape, dtype) * (rng.random(shape) < 0.3) + 6 * np.eye(*shape))


def laplacian(side, dimensions=2):
    line = a = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    for _ in range(dimensions - 1):
        a = sp.kronsum(a, line)
    return sp.csr_array(a)


def floating(side):
    """Singular, though rounding leaves no pivot zero."""
    a = laplacian(side)
    return sp.csr_array(a - sp.diags_array(a.sum(axis=1))) * 0.3


def assert_solves(a, x, b, tolerance=1e-13):
    exact = np.linalg.lstsq(a.toarray() if sp.issparse(a) else a, b)[0]
    assert x.shape == exact.shape
    assert abs(x - exact).max(initial=0) <= tolerance * abs(exact).max(initial=0)


def assert_fails(status, words, call, *arguments, **options):
    with pytest.raises(spsolve.Error, match=words) as caught:
        call(*arguments, **options)
    assert caught.value.status == status
    return caught.value


def run_script(text, **environment):
    """In a new interpreter, which has this module too. Returns what it prints."""
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", textwrap.dedent(text)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=200, env=os.environ | path | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout

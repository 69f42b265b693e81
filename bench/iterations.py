#!/usr/bin/env python3
"""Compares spsolve's iteration counts with SciPy's (plain) and GNU Octave's (IC(0) and ILU(0))."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse.linalg as la

import models
from family import Matrix, right_side

TOLERANCE = 1e-10
CASES = (
    ("lap2d", 150, "cg"),
    ("lap3d", 30, "cg"),
    ("truss3d", 3000, "cg"),
    ("mesh2d", 20000, "cg"),
    ("convdiff3d", 25, "gmres"),
    ("convdiff3d", 25, "bicgstab"),
    ("lap3d", 30, "gmres"),
    ("lap3d", 30, "bicgstab"),
)

# Octave's gmres preconditions from the left, so it is handed A M^-1.
OCTAVE = {
    "cg": "L = ichol(A, struct('diagcomp', shift)); [~, ~, ~, count] = pcg(A, b, tol, 1e4, L, L');",
    "gmres": "[L, U] = ilu(A); [~, ~, ~, at] = gmres(@(v) A * (U \\ (L \\ v)), b, 30, tol, 1e3);"
    "count = 30 * (at(1) - 1) + at(2);",
    "bicgstab": "[L, U] = ilu(A); [~, ~, ~, count] = bicgstab(A, b, tol, 1e4, L, U);",
}


def scipy_count(a: Matrix, method: str) -> int:
    calls: list[object] = []
    options: dict[str, Any] = {"restart": 30, "callback_type": "pr_norm"} if method == "gmres" else {}
    getattr(la, method)(a, right_side(a), rtol=TOLERANCE, callback=calls.append, **options)
    return len(calls)


def octave_count(a: Matrix, method: str, shift: float, folder: Path) -> int:
    scipy.io.savemat(
        folder / "a.mat", {"A": a, "b": right_side(a)[:, None], "tol": TOLERANCE, "shift": shift}
    )
    script = f"load a.mat; {OCTAVE[method]} disp(ceil(count))"
    return int(subprocess.check_output(["octave-cli", "--no-history", "--eval", script], cwd=folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spsolve", type=Path, default=Path("build/spsolve"))
    parser.add_argument("--backend", default="cpu")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "a.mtx"
        for problem, size, method in CASES:
            a = models.SUITE[problem].make(size, np.random.default_rng(1))
            a.eliminate_zeros()
            scipy.io.mmwrite(path, a)
            for kind in ("none", "ic" if method == "cg" else "ilu"):
                flags = [f"-R={method}", f"-M={kind}", f"-backend={args.backend}", "-json"]
                record = json.loads(subprocess.check_output([args.spsolve, path, *flags]))
                ours, plain = record["iterations"], kind == "none"
                theirs = (
                    scipy_count(a, method)
                    if plain
                    else octave_count(a, method, float(record["shift"]), path.parent)
                )
                print(
                    f"{problem:11} {method:9} {kind:5} {ours:5} {theirs:5} {ours / theirs - 1:+6.1%}",
                    flush=True,
                )


if __name__ == "__main__":
    main()

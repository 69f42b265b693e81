#!/usr/bin/env python3
"""Times one batch of files that share a pattern, as a sweep over a parameter writes them."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

import problems
from family import Matrix
from startup import seconds


def build(name: str) -> Matrix:
    if name == "grid":
        across, down = (2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1) for n in (10, 20))
        return sp.csr_matrix(np.kron(across, np.eye(20)) + np.kron(np.eye(10), down))
    problem, size = name.split("-")
    return problems.build(problem, size, 1)


def write_sweep(a: Matrix, count: int, folder: Path) -> list[Path]:
    """Each file has other values in every entry, and stays symmetric or definite if A is."""
    entries, rng = sp.coo_array(a), np.random.default_rng(1)
    is_symmetric = abs(a - a.T).max() <= 1e-14 * abs(a).max()
    paths = [folder / f"step{k:04}.mtx" for k in range(count)]
    for path in paths:
        scale = 1 + rng.random(a.shape[0]) / 10
        values = entries.data * (scale[entries.row] * scale[entries.col])
        scipy.io.mmwrite(
            path,
            sp.coo_array((values, entries.coords), a.shape),
            symmetry="symmetric" if is_symmetric else "general",
        )
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+", help="such as heat-large, or grid for one of 200 rows")
    parser.add_argument("--spsolve", type=Path, required=True)
    parser.add_argument("--earlier", type=Path, help="another build of spsolve, to compare with")
    parser.add_argument("--scipy", action="store_true", help="compare with a script that reads and solves")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    for name in args.problems:
        with tempfile.TemporaryDirectory() as folder:
            paths = write_sweep(build(name), args.count, Path(folder))
            flags = [f"-backend={args.backend}", "-json", folder]
            ours = [args.spsolve.resolve(), *flags]
            records = subprocess.run(ours, capture_output=True, check=True).stdout.splitlines()
            reused = sum(json.loads(record)["analysis_reused"] for record in records)
            time = seconds(ours, args.repeat)
            print(f"{name}: {args.count} files in {time:.2f} s, {reused} analyses reused")
            peers = {"earlier": [args.earlier.resolve(), *flags]} if args.earlier else {}
            if args.scipy:
                peers["SciPy"] = [sys.executable, Path(__file__).with_name("startup.py"), *paths]
            for peer, command in peers.items():
                other = seconds(command, args.repeat)
                print(f"    {peer}: {other:.2f} s, {other / time:.1f}x", flush=True)


if __name__ == "__main__":
    main()

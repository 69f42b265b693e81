#!/usr/bin/env python3
"""Checks a spsolve binary on public files, recomputing every answer's error with SciPy (1.15 or later).

check.py SPSOLVE digits|formats|matrices --corpus DIR [--only REGEX] [-- MORE SPSOLVE FLAGS]
"""

import argparse
import csv
import io
import json
import lzma
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from scipy.sparse.linalg import splu

METHODS = {
    "spd": "auto chol ldl lu qr",
    "indefinite": "auto ldl lu",
    "unsymmetric": "auto lu",
    "complex": "auto lu qr",
    "rectangular": "auto qr",
    "singular": "auto lu",
}
BACKWARD_ERROR = 1e-13  # componentwise, so that bad scaling cannot hide a wrong answer
FORWARD_ERROR = 1e-13
Checks = Iterator[tuple[str, Callable[[], None]]]


class Solver:
    def __init__(self, binary: Path, flags: list[str], scratch: Path):
        self.command, self.out = [binary.resolve(), *flags], scratch / "out.mtx"
        self.fallbacks = 0

    def run(self, args: list[str], exits: str) -> subprocess.CompletedProcess:
        for old in self.out.parent.iterdir():
            old.unlink()
        before = {} if "0" in exits else {self.out: b"an earlier result"}
        for path, data in before.items():
            path.write_bytes(data)
        done = subprocess.run(
            [*self.command, *args],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
            stdin=subprocess.DEVNULL,
        )
        assert str(done.returncode) in exits.split("|"), (
            f"exit {done.returncode}, not {exits}: {done.stderr[-200:]}"
        )
        if done.returncode:
            assert done.stderr.strip(), "failed without a message"
            after = {path: path.read_bytes() for path in self.out.parent.iterdir()}
            assert after == before, "failed, yet left a file or harmed the earlier output"
        elif "-json" in args and "-info" not in args:
            self.audit(json.loads(done.stdout), [*self.command[1:], *args])
        return done

    def audit(self, said: dict, flags: list) -> None:
        """The record must name what was asked for, or say why the GPU handed over."""
        self.fallbacks += bool(said["fallback"])
        asked = dict(flag.lstrip("-").partition("=")[::2] for flag in flags)
        for flag, key in (("R", "method"), ("backend", "backend")):
            if asked.get(flag, "auto") != "auto" and not (key == "backend" and said["fallback"]):
                assert said[key] == asked[flag], f"{key} is {said[key]}, not {asked[flag]}"


def table(path: Path) -> list[dict]:
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read(path: Path):
    data = path.read_bytes()
    return scipy.io.mmread(
        io.BytesIO(lzma.decompress(data) if path.suffix == ".xz" else data), spmatrix=False
    )


def default_side(rows: int) -> np.ndarray:
    return 1 + np.arange(rows) / rows


def formats(solver: Solver, folder: Path) -> Checks:
    def check(row: dict) -> None:
        refused = row["expected"].startswith("refuse")
        done = solver.run(
            ["-info", "-json", f"-file={folder / row['path']}", f"-save={solver.out}"],
            "3" if refused else "0",
        )
        if refused:
            if line := re.fullmatch(r"refuse: line (\d+)[^(]*", row["expected"]):
                assert re.search(rf"(line |:){line[1]}\b", done.stderr), (
                    f"the message does not name line {line[1]}"
                )
            return
        want, said = dict(pair.split("=") for pair in row["expected"].split()), json.loads(done.stdout)
        assert f"{said['rows']}x{said['cols']}" == want["shape"], "wrong shape"
        if size := float(want["abs_sum"]):
            a = sp.csr_array(read(solver.out))
            assert abs(a.sum() - complex(want["sum"].replace("i", "j"))) <= 1e-12 * size, "wrong sum"
            assert abs(abs(a).sum() - size) <= 1e-12 * size, "wrong sum of magnitudes"
            assert said["nnz"] == int(want["nnz"]) or "array" in row["path"], "wrong nnz"
            if (folder / row["path"]).read_bytes().startswith(b"%%MatrixMarket matrix"):
                assert not (a != sp.csr_array(read(folder / row["path"]))).nnz, (
                    "entries differ from SciPy's reading"
                )

    for row in table(folder / "INDEX.tsv"):
        yield row["path"], partial(check, row)


def matrices(solver: Solver, folder: Path) -> Checks:
    def check(row: dict, method: str, exits: str) -> None:
        path = folder / row["path"]
        a = sp.csr_array(read(path))
        if (row["kind"], method) == ("unsymmetric", "chol") and (abs(a - a.T) - 1e-12 * abs(a)).max() <= 0:
            exits = "0|4"  # symmetric to rounding, or nearly
        if solver.run([f"-R={method}", "-json", f"-file={path}", f"-out={solver.out}"], exits).returncode:
            return
        x = read(solver.out).ravel()
        b = default_side(a.shape[0])
        r = b - a @ x
        if row["kind"] != "rectangular":
            error = (abs(r) / (abs(a) @ abs(x) + b)).max()
            assert error <= BACKWARD_ERROR, f"componentwise backward error {error:.1e}"
            return
        excess = np.linalg.norm(r) - float(row["ref_residual_2norm"])
        assert excess <= 1e-8 * np.linalg.norm(b), f"residual {excess:.1e} above the least possible"
        slope = abs(a.conj().T @ r).max() / (abs(a).T @ (abs(a) @ abs(x) + b)).max()
        assert slope <= 1e-12, f"A'r is {slope:.1e} of its scale: not a least-squares solution"
        if row["ref_x_2norm"]:
            assert abs(np.linalg.norm(x) / float(row["ref_x_2norm"]) - 1) <= 1e-6, (
                "not the minimum-norm solution"
            )

    for row in table(folder / "INDEX.tsv"):
        for method in METHODS[row["kind"]].split():
            yield (
                f"{row['path']} {method}",
                partial(check, row, method, "4" if row["kind"] == "singular" else "0"),
            )
        if row["kind"] in ("indefinite", "unsymmetric"):
            yield f"{row['path']} chol", partial(check, row, "chol", "4")


def as_integers(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Python's integers, and the power of two that divides them to give the values exactly."""
    fraction, exponent = np.frexp(values)
    shift = 53 - int(exponent.min(initial=0))
    return np.ldexp(fraction, 53).astype(np.int64).astype(object) << (exponent - 53 + shift), 1 << shift


def error_of(x: np.ndarray, a: sp.csr_array, b: np.ndarray) -> float:
    """Relative, in the infinity norm. SuperLU solves for the error, from residuals in exact integers."""
    if np.iscomplexobj(x):
        a = sp.block_array([[a.real, -a.imag], [a.imag, a.real]], format="csr")
        x, b = np.r_[x.real, x.imag], np.r_[b.real, b.imag]
    a = a.astype(float)
    factors = splu(a.tocsc())
    entries, entry_unit = as_integers(a.data)
    residual, unit = as_integers(b)
    step, error = x, np.zeros_like(x)
    for _ in range(20):
        unknowns, step_unit = as_integers(step)
        product = np.add.reduceat(entries * unknowns[a.indices], a.indptr[:-1])
        common = max(unit, entry_unit * step_unit)
        residual = residual * (common // unit) - product * (common // (entry_unit * step_unit))
        unit = common
        step = factors.solve((residual / unit).astype(float))
        error += step
        if abs(step).max() <= 1e-3 * abs(error).max():
            return abs(error).max() / abs(x).max()
    raise ValueError("the reference did not converge")


def digits(solver: Solver, folder: Path) -> Checks:
    def check(path: Path) -> None:
        done = solver.run(["-json", f"-file={path}", f"-out={solver.out}"], "0")
        a = sp.csr_array(read(path))
        error = error_of(read(solver.out).ravel(), a, default_side(a.shape[0]))
        claim = json.loads(done.stdout)["forward_error"]
        assert error <= FORWARD_ERROR, f"forward error {error:.1e}"
        assert error / 2 <= claim <= FORWARD_ERROR, f"forward_error is {claim:.1e}, truly {error:.1e}"

    for row in table(folder / "INDEX.tsv"):
        if row["kind"] not in ("rectangular", "singular"):
            yield row["path"], partial(check, folder / row["path"])


def main() -> int:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    sets = {f.__name__: f for f in (digits, formats, matrices)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spsolve", type=Path)
    parser.add_argument("set", choices=sets)
    parser.add_argument("--only", default="", help="run the checks whose name matches")
    parser.add_argument(
        "--corpus", type=Path, required=True, help="the folder that holds formats/ and matrices/"
    )
    args = parser.parse_args(sys.argv[1:split])
    folder = (args.corpus / ("formats" if args.set == "formats" else "matrices")).resolve()
    passed = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        solver = Solver(args.spsolve, sys.argv[split + 1 :], Path(scratch))
        for name, check in sets[args.set](solver, folder):
            if not re.search(args.only, name):
                continue
            try:
                check()
                passed += 1
            except (
                AssertionError,
                OSError,
                ValueError,
                KeyError,
                TypeError,
                subprocess.TimeoutExpired,
            ) as error:
                failed += 1
                print(f"FAIL {name}: {str(error).strip()}", flush=True)
    if solver.fallbacks:
        print(f"{solver.fallbacks} fell back to the CPU")
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())

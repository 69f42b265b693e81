#!/usr/bin/env python3
"""Runs spsolve and its peers on the same systems, in one run, and checks every answer independently."""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import scipy.io
import scipy.sparse as sp
from scipy.sparse.linalg import norm

import problems
from family import CACHE, Matrix, right_side

Run: TypeAlias = dict[str, Any]  # a solver's JSON record, with our own measurements added
Results: TypeAlias = dict[str, dict[str, Run]]  # by problem, then by solver

PEERS = {"cudss": "chol ldl lu", "pardiso": "chol ldl lu", "suitesparse": "chol lu qr"}
PHASES = ("init", "analyse", "factor", "solve")
FIGURES = ("read", *PHASES[1:], "analyse+factor+solve", "file-to-answer")
ACCURATE = 1e-13  # a run with a larger backward error is shown, but sets no ratio


def write_for_peers(path: Path, a: Matrix, method: str, with_diagonal: bool = True) -> None:
    """Raw CSR and a right-hand side. PARDISO needs the whole diagonal stored."""
    part = (sp.triu(a) if method in ("chol", "ldl") else a).tocoo()
    diagonal = np.arange(a.shape[0] if with_diagonal and a.shape[0] == a.shape[1] else 0)
    entries = (
        np.r_[part.data, np.zeros(len(diagonal))],
        (np.r_[part.row, diagonal], np.r_[part.col, diagonal]),
    )
    kept = sp.csr_matrix(entries, a.shape)
    with path.open("wb") as file:
        for ints in ([*a.shape, kept.nnz, a.dtype.kind == "c"], kept.indptr, kept.indices):
            np.asarray(ints, np.int32).tofile(file)
        kept.data.tofile(file)
        right_side(a).tofile(file)


def prepare(stem: Path, name: str, size: str, seed: int) -> None:
    """Writes the problem as Matrix Market for spsolve, and for the peers."""
    if stem.with_suffix(".npz").exists():
        return
    a, method = problems.build(name, size, seed), problems.SUITE[name].method
    is_symmetric = method in ("chol", "ldl")
    scipy.io.mmwrite(stem.with_suffix(".mtx"), a, symmetry="symmetric" if is_symmetric else "general")
    write_for_peers(stem.with_suffix(".bin"), a, method)
    sp.save_npz(stem.with_suffix(".npz"), a, compressed=False)


def backward_error(a: Matrix, x: npt.NDArray[Any]) -> float:
    b = right_side(a)
    r, size = b - a @ x, norm(a, np.inf) * abs(x).max() + abs(b).max()
    if a.shape[0] > a.shape[1]:
        return float(abs(a.T @ r).max() / (norm(a, 1) * size))
    return float(abs(r).max() / size)


def launch(command: list[str], timeout: float) -> Run:
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launch.py"))]
    done = subprocess.run(
        ["timeout", "--verbose", str(timeout), *launcher, *command],
        capture_output=True,
        text=True,
        check=True,
    )
    record, cost = done.stdout.splitlines()
    run: Run = json.loads(record) | json.loads(cost)
    run["sum"] = sum(run["time"].get(phase, 0) for phase in (*PHASES[1:], "query"))
    return run


def median_run(command: list[str], repeat: int, timeout: float) -> Run:
    """By the sum of its phases."""
    runs = [launch(command, timeout) for _ in range(repeat)]
    return sorted(runs, key=lambda run: run["sum"])[repeat // 2]


def measure(command: list[str], repeat: int, timeout: float) -> Run:
    if Path(command[0]).name == "cudss":
        launch(command, timeout)  # fills its cache of kernels compiled at run time
    return median_run(command, repeat, timeout)


def scipy_read_seconds(path: Path, repeat: int) -> float:
    seconds = []
    for _ in range(repeat):
        started = time.perf_counter()
        sp.csr_array(scipy.io.mmread(path, spmatrix=False))
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def objection(run: Run, backend: str) -> str:
    """Why spsolve's own record cannot be used for a ratio, if it cannot."""
    if backend != "auto" and (run["backend"] != backend or run["fallback"]):
        return f"not solved on the {backend}"
    timed = run["sum"] + sum(run["time"][phase] for phase in ("read", "init", "write"))
    if not 0.75 * run["wall"] - 0.3 <= timed <= run["wall"] or run["time"]["check"] > 0.1 * run["wall"]:
        return f"its phases cover {timed:.3f} s of {run['wall']:.3f} s"
    return ""


def compare(stem: Path, name: str, args: argparse.Namespace) -> dict[str, Run]:
    a, method = sp.csr_matrix(sp.load_npz(stem.with_suffix(".npz"))), problems.SUITE[name].method
    read = scipy_read_seconds(stem.with_suffix(".mtx"), args.repeat)
    print(f"{name}: {method}, {a.shape[0]} x {a.shape[1]}, nnz {a.nnz}; SciPy reads it in {read:.3f} s")
    answer, our_answer = stem.with_suffix(".x"), stem.with_suffix(".x.mtx")
    commands = {
        peer.name: [str(peer), method, f"{stem}.bin", str(answer)]
        for peer in args.peers
        if method in PEERS[peer.name] and f"{peer.name}:{name}" not in args.skip
    }
    for backend in args.backend if args.spsolve else ():
        commands[f"spsolve-{backend}"] = [
            str(args.spsolve.resolve()),
            f"-R={method}",
            f"-backend={backend}",
            "-json",
            f"-file={stem}.mtx",
            f"-out={our_answer}",
        ]
    runs = {}
    for solver, command in commands.items():
        ours = solver not in PEERS
        (our_answer if ours else answer).unlink(missing_ok=True)
        try:
            run = measure(command, args.repeat, args.timeout)
            x = (
                np.asarray(scipy.io.mmread(our_answer, spmatrix=False)).ravel()
                if ours
                else np.fromfile(answer, a.dtype)
            )
            run["error"] = backward_error(a, x)
            if ours and (why := objection(run, solver.removeprefix("spsolve-"))):
                raise ValueError(why)
        except (subprocess.SubprocessError, OSError, ValueError) as error:
            detail = str(getattr(error, "stderr", None) or error).strip()[-120:]
            print(f"  {solver:12} {type(error).__name__} {detail}")
            continue
        # A peer is credited with the fastest public reader, and with no process start or output.
        run["time"].setdefault("read", read)
        run["file_to_answer"] = run["wall"] if ours else read + run["time"]["init"] + run["sum"]
        phases = " ".join(f"{phase} {took:.3f}" for phase, took in run["time"].items() if took)
        print(
            f"  {solver:12} {phases} | sum {run['sum']:.3f} file-to-answer {run['file_to_answer']:.3f}"
            f" | {run['peak_bytes'] / 2**20:.0f} MiB nnz {run['factor_nnz']:.3g} error {run['error']:.1e}",
            flush=True,
        )
        runs[solver] = run
    return runs


def figure(run: Run, label: str) -> float:
    totals = {
        "analyse+factor+solve": run["sum"],
        "file-to-answer": run["file_to_answer"],
        "peak memory": run["peak_bytes"],
    }
    return float((run["time"] | totals)[label])


def print_ratios(results: Results, label: str, ours: str, peers: list[str]) -> None:
    """The best of the peers' figures over ours. Where we have no accurate answer the ratio is 0."""
    ratios = {}
    for name, runs in results.items():
        good = {solver: figure(run, label) for solver, run in runs.items() if run["error"] < ACCURATE}
        theirs = [good[peer] for peer in peers if peer in good]
        if theirs and min(theirs) > 0:  # SPQR's solve is timed with its factorization
            ratios[name] = min(theirs) / good.get(ours, math.inf)
    if ratios:
        who = "SciPy" if label == "read" else ",".join(peers)
        mean = math.prod(ratios.values()) ** (1 / len(ratios))
        each = " ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        print(f"  {who} / {ours}, {label}: geomean {mean:.2f} ({each})")


def summarise(results: Results, backend: str, peers: list[str]) -> None:
    """Every solver analyses on the host; in the other figures the CPU back end meets only CPU peers."""
    ours = f"spsolve-{backend}"
    rivals = [peer for peer in peers if backend != "cpu" or peer != "cudss"]
    for label in FIGURES:
        print_ratios(results, label, ours, peers if label == "analyse" else rivals)
    for peer in rivals:
        print_ratios(results, "peak memory", ours, [peer])


def add_faster_backend(runs: dict[str, Run]) -> None:
    if ours := [run for solver, run in runs.items() if solver not in PEERS and run["error"] < ACCURATE]:
        runs["spsolve-best"] = min(ours, key=lambda run: run["file_to_answer"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(problems.SUITE), help="problems, or groups of them")
    parser.add_argument("--size", choices=("small", "large"), default="small")
    parser.add_argument(
        "--peers",
        type=lambda text: [Path(p).resolve() for p in text.split(",")],
        default=[],
        help="paths of peer drivers, comma-separated",
    )
    parser.add_argument("--spsolve", type=Path)
    parser.add_argument("--backend", type=lambda text: text.split(","), default="cpu", help="or cpu,gpu")
    parser.add_argument("--skip", type=lambda text: text.split(","), default=[], help="PEER:PROBLEM,...")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=120)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--json", type=Path, help="also write every figure here")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("CUDSS_JIT_CACHE_DIR", str(args.cache))
    names = [name for given in args.names for name in problems.GROUPS.get(given, [given])]
    stems = {name: args.cache / f"{name}-{args.size}-{args.seed}" for name in names}
    with ProcessPoolExecutor() as pool:
        for job in [pool.submit(prepare, stem, name, args.size, args.seed) for name, stem in stems.items()]:
            job.result()
    results = {name: compare(stem, name, args) for name, stem in stems.items()}
    backends = args.backend if args.spsolve else []
    if len(backends) > 1:
        backends = [*backends, "best"]
        for runs in results.values():
            add_faster_backend(runs)
    for group, members in problems.GROUPS.items():
        for backend in backends if members.keys() & results.keys() else ():
            print(f"{group}, {backend}:")
            summarise(
                {name: results[name] for name in results if name in members},
                backend,
                [peer.name for peer in args.peers],
            )
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()

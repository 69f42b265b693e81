#!/usr/bin/env python3
"""Times CG with multigrid beside BoomerAMG, GAMG and our Cholesky, and checks every answer."""

import argparse
import json
import math
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

import applications
import problems
from bodies import rigid_motions
from compare import Run, measure, objection
from family import CACHE, Array, Matrix, right_side, tidy

TOLERANCE = 1e-8
PEER_SLACK = 10  # a peer stops on its recurrence, so its true residual may be that much larger


def hypre(**changes: object) -> str:
    settings = {
        "coarsen_type": "HMIS",
        "interp_type": "ext+i",
        "P_max": 4,
        "relax_type_down": "l1-Gauss-Seidel",
        "relax_type_up": "backward-l1-Gauss-Seidel",
        "no_CF": 1,
    } | changes
    return "-pc_type hypre -as_hypre" + "".join(f" -pc_hypre_boomeramg_{k} {v}" for k, v in settings.items())


def gamg(smoother: str, **changes: object) -> str:
    settings = {"graph_symmetrize": 0} | changes
    return f"-pc_type gamg {smoother}" + "".join(f" -pc_gamg_{k} {v}" for k, v in settings.items())


CHEBYSHEV = ""  # GAMG's default, of two steps
GAUSS_SEIDEL = "-mg_levels_ksp_type richardson -mg_levels_pc_type sor -mg_levels_ksp_max_it 1"
POINT_BLOCKS = "-mg_levels_pc_type pbjacobi -mg_levels_ksp_max_it 1"
AGGRESSIVE = [hypre(agg_nl=1, agg_num_paths=2), hypre(agg_nl=1)]


class Contest(NamedTuple):
    tenth: float  # the size that has a tenth of the large one's rows, or fewer
    hypre: list[str]  # PETSc's options, of which the fastest count
    gamg: list[str]
    is_mesh: bool = True  # and so gains from being renumbered


CONTESTS = {
    "lap2d": Contest(
        474,
        [hypre(coarsen_type="Falgout", interp_type="classical"), AGGRESSIVE[0]],
        [gamg(GAUSS_SEIDEL)],
        is_mesh=False,
    ),
    "lap3d": Contest(46, AGGRESSIVE, [gamg(GAUSS_SEIDEL)], is_mesh=False),
    "mesh2d": Contest(
        100_000,
        [hypre(), hypre(agg_nl=1)],
        [gamg(CHEBYSHEV, threshold=0.02, threshold_scale=0), gamg(GAUSS_SEIDEL)],
    ),
    "heat": Contest(0.125, AGGRESSIVE, [gamg(GAUSS_SEIDEL, threshold=0.02)]),
    "elasticity": Contest(
        0.2, [hypre(agg_nl=1, strong_threshold=0.5)], [gamg(POINT_BLOCKS, threshold=0.02, threshold_scale=0)]
    ),
}


def write_blocks(path: Path, a: Matrix, modes: Array, node_size: int) -> None:
    """The file that peers/petsc.c reads."""
    blocks = sp.bsr_matrix(a, blocksize=(node_size, node_size))
    blocks.sort_indices()
    head = [len(blocks.indptr) - 1, node_size, len(blocks.indices), modes.shape[1]]
    with path.open("wb") as file:
        for ints in (head, blocks.indptr, blocks.indices, [0] * ((head[0] + head[2] + 1) % 2)):
            np.asarray(ints, np.int32).tofile(file)
        for doubles in (blocks.data, right_side(a), modes.T):
            np.ascontiguousarray(doubles).tofile(file)


def prepare(cache: Path, name: str, size: str, seed: int) -> Path:
    stem = cache / f"multigrid-{name}-{size}-{seed}"
    if stem.with_suffix(".done").exists():
        return stem
    problem = problems.SUITE[name]
    if size == "tenth":
        problem, size = problem._replace(small=CONTESTS[name].tenth), "small"
    if name == "elasticity":
        a, points = applications.elasticity(getattr(problem, size), np.random.default_rng(seed))
        a = tidy(a, is_symmetric=True)
        np.save(stem.with_suffix(".coords.npy"), points)
        write_blocks(stem.with_suffix(".bin"), a, np.linalg.qr(rigid_motions(points.T))[0], 3)
    else:
        a = problem.build(size, seed)
        write_blocks(stem.with_suffix(".bin"), a, np.empty((a.shape[0], 0)), 1)
    sp.save_npz(stem.with_suffix(".npz"), a, compressed=False)
    stem.with_suffix(".done").touch()
    return stem


class System:
    def __init__(self, stem: Path, args: argparse.Namespace) -> None:
        self.stem, self.args = stem, args
        self.a = sp.csr_matrix(sp.load_npz(stem.with_suffix(".npz")))
        self.bytes = 12 * self.a.nnz + 4 * self.a.shape[0]

    def residual(self, x: Array) -> float:
        b = right_side(self.a)
        return float(np.linalg.norm(b - self.a @ x) / np.linalg.norm(b))

    def ours(self, backend: str, cores: int, method: str = "cg") -> Run | None:
        """The median run, unless it fails or its answer is wrong."""
        answer, coords = self.stem.with_suffix(".x.npy"), self.stem.with_suffix(".coords.npy")
        flags = [f"-R={method}", f"-backend={backend}", f"-threads={cores}", f"-out={answer}", "-json"]
        if method == "cg":
            flags += ["-M=amg", f"-tol={TOLERANCE}", *([f"-coords={coords}"] if coords.exists() else [])]
        answer.unlink(missing_ok=True)
        try:
            command = [str(self.args.spsolve), *flags, f"{self.stem}.npz"]
            run = measure(command, self.args.repeat, self.args.timeout)
        except subprocess.CalledProcessError as error:
            print(f"  {method} on the {backend} failed: {error.stderr.strip()[-200:]}")
            return None
        run["error"] = self.residual(np.load(answer))
        is_wrong = method == "cg" and not run["error"] <= TOLERANCE
        if why := f"its residual is {run['error']:.1e}" if is_wrong else objection(run, backend):
            print(f"  {method} on the {backend} does not count: {why}")
            return None
        return run

    def peer(self, settings: list[str], ranks: int) -> Run | None:
        """The best of its runs, which share a process."""
        answer = self.stem.with_suffix(".x")
        trials = [
            f"-ksp_rtol {TOLERANCE} {options}" for options in settings for _ in range(self.args.peer_repeat)
        ]
        driver = [str(self.args.peers / "petsc/petsc-run"), str(ranks), f"{self.stem}.bin", str(answer)]
        done = subprocess.run(
            ["timeout", "--verbose", str(self.args.timeout), *driver, *trials],
            capture_output=True,
            text=True,
            check=False,
        )
        runs: list[Run] = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        for k, run in enumerate(runs):
            run["sum"] = sum(run["time"].values())
            run["error"] = self.residual(np.fromfile(f"{answer}.{k}"))
        if good := [run for run in runs if run["error"] <= PEER_SLACK * TOLERANCE]:
            return min(good, key=lambda run: run["sum"])
        why = f"its residual is {runs[0]['error']:.1e}" if runs else done.stderr.strip()[-300:]
        print(f"  {settings[0]} does not count: {why}")
        return None

    def describe(self, run: Run) -> str:
        words = f"{run['sum']:7.3f} s (set-up {run['sum'] - run['time']['solve']:.3f})"
        if "iterations" in run:
            words += f", {run['iterations']} iterations"
        words += f", residual {run['error']:.0e}"
        if run.get("levels"):
            words += f", {run['levels']} levels, complexity {run['complexity']:.2f}"
        if "peak_bytes" in run:
            words += f", memory {run['peak_bytes'] / self.bytes:.1f} A"
        if run.get("peak_device_bytes"):
            words += f" and {run['peak_device_bytes'] / self.bytes:.1f} A on the GPU"
        return words


def hold(name: str, system: System, args: argparse.Namespace) -> dict[str, Run]:
    """The runs that count, under names such as amg-gpu, and hypre-16 on 16 cores."""
    print(f"{name}: {system.a.shape[0]} rows, {system.a.nnz} entries")
    runs = {}

    def note(label: str, run: Run | None) -> None:
        if run:
            print(f"  {label:10} {system.describe(run)}", flush=True)
            runs[label] = run

    methods = {"amg": "cg"} | ({"chol": "chol"} if args.cholesky else {}) if args.spsolve else {}
    contest = CONTESTS[name]
    peers = {options: [options] for options in args.options} or {
        label: [options + " -renumber" * contest.is_mesh for options in settings]
        for label, settings in (("hypre", contest.hypre), ("gamg", contest.gamg))
    }
    for label, method in methods.items():
        if args.gpu:
            note(f"{label}-gpu", system.ours("gpu", max(args.cores), method))
        for cores in args.cores if method == "cg" or not args.gpu else ():
            note(f"{label}-{cores}", system.ours("cpu", cores, method))
    for label, settings in peers.items() if args.peers else ():
        for cores in args.cores:
            note(f"{label}-{cores}", system.peer(settings, cores))
    return runs


def print_ratios(results: dict[str, dict[str, Run]], ours: str, others: list[str]) -> None:
    """The least of the others' times over ours. Where we have no answer the ratio is 0."""
    ratios = {
        name: min(theirs) / runs[ours]["sum"] if ours in runs else 0
        for name, runs in results.items()
        if (theirs := [runs[other]["sum"] for other in others if other in runs])
    }
    if ratios:
        mean = math.prod(ratios.values()) ** (1 / len(ratios))
        each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        print(f"{' or '.join(others)} / {ours}: geomean {mean:.2f} ({each})")


def print_growth(name: str, tenth: System, runs: dict[str, Run], cores: int) -> None:
    small, large = tenth.ours("cpu", cores), runs.get(f"amg-{cores}")
    if small and large:
        runs["amg-tenth"] = small
        print(
            f"{name}: {small['iterations']} iterations, and {large['iterations']} at"
            f" {large['rows'] / small['rows']:.1f} times the rows"
            f" ({large['iterations'] / small['iterations'] - 1:+.0%})"
        )


def solve_poisson(args: argparse.Namespace) -> Run:
    run: Run = json.loads(
        subprocess.run(
            [args.poisson, str(args.side), "gpu" if args.gpu else "cpu"],
            stdout=subprocess.PIPE,
            check=True,
            timeout=args.timeout,
        ).stdout
    )
    if not run["error"] <= TOLERANCE:
        raise SystemExit(f"the Laplacian's residual is {run['error']:.1e}")
    phases = ", ".join(f"{phase} {took:.2f}" for phase, took in run["time"].items())
    print(
        f"Laplacian of {run['rows']} rows: {run['wall']:.2f} s ({phases}), {run['iterations']} iterations,"
        f" residual {run['error']:.0e}, {run['peak_bytes'] / 2**30:.1f} GiB with the caller's arrays"
    )
    return run


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CONTESTS))
    parser.add_argument("--size", choices=("small", "large"), default="small")
    parser.add_argument("--spsolve", type=path, help="without it, the peers run alone")
    parser.add_argument("--peers", type=path, help="the folder that build-peers has filled")
    parser.add_argument(
        "--cores",
        type=lambda text: [int(count) for count in text.split(",")],
        default=sorted({1, len(os.sched_getaffinity(0))}),
        help="numbers of threads and of ranks; by default 1 and all",
    )
    parser.add_argument("--gpu", action="store_true", help="also solve there; Cholesky then runs only there")
    parser.add_argument("--cholesky", action="store_true", help="also time our direct solver")
    parser.add_argument("--growth", action="store_true", help="also solve at a tenth of the large size")
    parser.add_argument("--poisson", type=path, help="that driver, for a Laplacian through the library")
    parser.add_argument("--side", type=int, default=400, help="of its grid")
    parser.add_argument("--options", action="append", default=[], help="PETSc's, in place of the peers'")
    parser.add_argument("--repeat", type=int, default=3, help="of our runs, whose median counts")
    parser.add_argument("--peer-repeat", type=int, default=2, help="of a peer's, whose best counts")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=300)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--json", type=Path, help="also write every figure here")
    args = parser.parse_args()
    if args.growth and not (args.spsolve and args.size == "large"):
        parser.error("--growth needs --spsolve and --size large")
    return args


def main() -> None:
    args = parse_arguments()
    args.cache.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        stems = {
            (name, size): pool.submit(prepare, args.cache, name, size, args.seed)
            for size in [args.size] + ["tenth"] * args.growth
            for name in args.names
        }
    results = {name: hold(name, System(stems[name, args.size].result(), args), args) for name in args.names}
    most = max(args.cores)
    for name in args.names if args.growth else ():
        print_growth(name, System(stems[name, "tenth"].result(), args), results[name], most)
    for place in [*args.cores, *["gpu"] * args.gpu] if args.spsolve else ():
        cores = most if place == "gpu" else place
        print_ratios(results, f"amg-{place}", [f"hypre-{cores}", f"gamg-{cores}"])
        print_ratios(results, f"amg-{place}", [f"chol-{place}"])
    if args.poisson:
        results["poisson"] = {"amg": solve_poisson(args)}
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()

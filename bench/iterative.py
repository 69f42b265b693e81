#!/usr/bin/env python3
"""Runs spsolve's GPU product and CG beside cuSPARSE's, in one run, and checks every answer independently."""

import argparse
import json
import statistics
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy.io
import scipy.sparse as sp

import models
from family import CACHE, Array, Matrix

Run: TypeAlias = dict[str, Any]

CG_PROBLEMS = ("lap3d", "truss3d")
TOLERANCE = 1e-10


def right_side(a: Matrix) -> Array:
    return (1 + np.arange(a.shape[0]) / a.shape[0]).astype(a.dtype)


def prepare(stem: Path, name: str, size: str) -> None:
    """Writes raw CSR for the drivers, made square by empty columns, and Matrix Market for spsolve."""
    if stem.with_suffix(".npz").exists():
        return
    a = models.SUITE[name].build(size)
    a = sp.csr_matrix((a.data, a.indices, a.indptr), (a.shape[0], a.shape[0]))
    if name in CG_PROBLEMS:
        scipy.io.mmwrite(stem.with_suffix(".mtx"), a, symmetry="symmetric")
    with stem.with_suffix(".bin").open("wb") as file:
        for ints in ([*a.shape, a.nnz, a.dtype.kind == "c"], a.indptr, a.indices):
            np.asarray(ints, np.int32).tofile(file)
        a.data.tofile(file)
        right_side(a).tofile(file)
    sp.save_npz(stem.with_suffix(".npz"), a, compressed=False)


def launch(*command: str | Path) -> Run:
    run: Run = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout)
    return run


def drive(driver: Path, job: str, stem: Path, a: Matrix) -> tuple[Run, Array]:
    run = launch(driver, job, stem.with_suffix(".bin"), stem.with_suffix(".x"))
    return run, np.fromfile(stem.with_suffix(".x"), a.dtype)


def compare_products(name: str, stem: Path, a: Matrix, args: argparse.Namespace) -> float:
    """Returns cuSPARSE's time over that of the first format."""
    b = right_side(a)
    expected, bound = a @ b, 1e-12 * (abs(a) @ abs(b))

    def measure(driver: str, job: str) -> Run:
        run, y = drive(args.drivers / driver, job, stem, a)
        if not (abs(y - expected) <= bound).all():
            raise SystemExit(f"{name}: the product of {driver} {job} is wrong")
        return run

    peer = measure("cusparse", "spmv")
    ours = [measure("product", form) for form in args.formats]
    vector_entries = a.shape[0] + int(a.indices.max()) + 1
    csr_bytes = a.nnz * (a.dtype.itemsize + 4) + 4 * a.shape[0] + vector_entries * a.dtype.itemsize

    def describe(label: str, run: Run) -> str:
        share = csr_bytes / run["seconds"] / peer["copy_rate"]
        return f"{label} {run['seconds'] * 1e6:.1f} us, {share:.0%}"

    each = [f"{describe(run['format'], run)}, {peer['seconds'] / run['seconds']:.2f}x" for run in ours]
    copy = f"copy {peer['copy_rate'] / 1e9:.0f} GB/s"
    print(f"{name:12}", " | ".join([copy, describe("cuSPARSE", peer), *each]), flush=True)
    return float(peer["seconds"] / ours[0]["seconds"])


def seconds(run: Run) -> float:
    return float(sum(run["time"][phase] for phase in ("analyse", "factor", "solve")))


def compare_cg(name: str, stem: Path, a: Matrix, preconditioner: str, args: argparse.Namespace) -> None:
    b, answer = right_side(a), stem.with_suffix(".x.mtx")

    def describe(label: str, run: Run, x: Array) -> str:
        residual = np.linalg.norm(b - a @ x) / np.linalg.norm(b)
        return (
            f"{label} {seconds(run):.4f} s (solve {run['time']['solve']:.4f}), "
            f"{run['iterations']} iterations, residual {residual:.1e}"
        )

    peer, peer_x = drive(args.drivers / "cusparse", "ic" if preconditioner == "ic" else "cg", stem, a)
    flags = ("-R=cg", f"-M={preconditioner}", "-P=none", f"-tol={TOLERANCE}", "-backend=gpu", "-json")
    runs = [launch(args.spsolve, *flags, f"-out={answer}", f"{stem}.mtx") for _ in range(args.repeat)]
    ours = sorted(runs, key=seconds)[args.repeat // 2]
    x = np.asarray(scipy.io.mmread(answer, spmatrix=False)).ravel()
    if ours["backend"] != "gpu" or not np.linalg.norm(b - a @ x) <= TOLERANCE * np.linalg.norm(b):
        raise SystemExit(f"{name}: spsolve did not solve it on the GPU")
    print(
        f"{name:8} -M={preconditioner:4} {describe('cuSPARSE', peer, peer_x)} | "
        f"{describe('spsolve', ours, x)} | {seconds(peer) / seconds(ours):.2f}x",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(models.SUITE))
    parser.add_argument("--size", choices=("small", "large"), default="large")
    parser.add_argument(
        "--spsolve", type=lambda text: Path(text).resolve(), help="without it, CG is left out"
    )
    parser.add_argument("--drivers", type=lambda text: Path(text).resolve(), default="build/peers/cusparse")
    parser.add_argument("--formats", type=lambda text: text.split(","), default="auto", help="or auto,csr")
    parser.add_argument("--repeat", type=int, default=3, help="of spsolve's CG, whose median counts")
    parser.add_argument("--cache", type=Path, default=CACHE)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    stems = {name: args.cache / f"{name}-{args.size}-whole" for name in args.names}
    with ProcessPoolExecutor() as pool:
        for job in [pool.submit(prepare, stem, name, args.size) for name, stem in stems.items()]:
            job.result()
    ratios = []
    for name, stem in stems.items():
        a = sp.csr_matrix(sp.load_npz(stem.with_suffix(".npz")))
        ratios.append(compare_products(name, stem, a, args))
        for preconditioner in ("none", "ic") if args.spsolve and name in CG_PROBLEMS else ():
            compare_cg(name, stem, a, preconditioner, args)
    print(f"product: geomean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures what a small card relies on: factors in single precision, and streaming under a memory limit."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import problems
from compare import ACCURATE, Run, backward_error, launch, median_run, objection, write_for_peers
from family import CACHE, Array, Matrix

NAMES = ("elasticity", "heat", "stokes", "lap3d")
MIB = 2**20


def prepare(stem: Path, name: str, size: str, seed: int) -> None:
    if not stem.with_suffix(".npz").exists():
        a = problems.build(name, size, seed)
        write_for_peers(stem.with_suffix(".bin"), a, problems.SUITE[name].method)
        sp.save_npz(stem.with_suffix(".npz"), a, compressed=False)


class System:
    """One problem. Each command runs once, however many parts need it."""

    def __init__(self, name: str, args: argparse.Namespace) -> None:
        self.name, self.args, self.method = name, args, problems.SUITE[name].method
        self.stem: Path = args.cache / f"cards-{name}-{args.size}-{args.seed}"
        self.runs: dict[str, Run] = {}
        self.answers: dict[str, Array] = {}

    @cached_property
    def a(self) -> Matrix:
        return sp.csr_matrix(sp.load_npz(self.stem.with_suffix(".npz")))

    @cached_property
    def limit(self) -> int:
        return int(self.args.share * self.ours("gpu")[0]["factor_nnz"] * self.a.dtype.itemsize)

    def ours(self, backend: str, *flags: str) -> tuple[Run, Array]:
        key, answer = " ".join([backend, *flags]), self.stem.with_suffix(".x.npy")
        if key not in self.runs:
            answer.unlink(missing_ok=True)
            command = [str(self.args.spsolve.resolve()), f"{self.stem}.npz", f"-R={self.method}", "-json"]
            command += [f"-backend={backend}", f"-out={answer}", *flags]
            run = median_run(command, self.args.repeat if backend == "gpu" else 1, self.args.timeout)
            if run["backend"] != backend or run["fallback"]:
                raise ValueError(f"{key}: solved on the {run['backend']}, as {run['fallback']}")
            if why := objection(run, backend):
                self.say("DOUBTFUL", f"{key}: {why}")
            self.answers[key] = np.load(answer).ravel()
            self.runs[key] = run | {"error": backward_error(self.a, self.answers[key])}
        return self.runs[key], self.answers[key]

    def limited(self) -> tuple[Run, Array]:
        return self.ours("gpu", f"-gpu-memory={self.limit}")

    def limited_times(self) -> dict[str, float]:
        """We pin host memory during the analysis, so what the limit adds to that counts as factoring."""
        time = self.limited()[0]["time"]
        analyse = min(time["analyse"], self.ours("gpu")[0]["time"]["analyse"])
        factor = time["factor"] + time["analyse"] - analyse
        return {"analyse": analyse, "factor": factor, "solve": time["solve"]}

    def run_cudss(self) -> Run:
        command = [self.args.peers.resolve() / "gpu/cudss", self.method, f"{self.stem}.bin", f"{self.stem}.x"]
        return launch([*map(str, command), f"hybrid={self.limit}"], self.args.timeout)

    def cudss(self) -> Run:
        """Its solve is the accurate one with the fewest refinement steps, or else the most accurate."""
        run = self.runs["cudss"] = self.run_cudss()
        answers = np.fromfile(f"{self.stem}.x", self.a.dtype).reshape(len(run["solves"]), -1)
        errors = [backward_error(self.a, x) for x in answers]
        steps = run["refinement_steps"] = int(np.argmin(np.maximum(errors, ACCURATE)))
        run["error"], run["time"]["solve"] = errors[steps], run["solves"][steps]
        return run

    def say(self, label: str, text: str) -> None:
        print(f"{self.name:10} {label:8} {text}", flush=True)

    def show(self, label: str, run: Run, *more: str) -> None:
        phases = " ".join(f"{phase} {run['time'][phase]:.3f}" for phase in ("analyse", "factor", "solve"))
        self.say(
            label, " | ".join([phases, f"{run['refinement_steps']} steps, error {run['error']:.1e}", *more])
        )


def sgemm_rate(peers: Path) -> float | None:
    driver = peers.resolve() / "gpu/sgemm"
    return float(subprocess.check_output([driver])) if driver.exists() else None


def mixed(system: System) -> bool:
    runs = [system.ours("gpu"), system.ours("gpu", "-precision=mixed")]
    for run, _ in runs:
        rate = run["flops"] / run["time"]["factor"]
        of_sgemm = f", {rate / system.args.sgemm:.0%} of SGEMM's" if system.args.sgemm else ""
        system.show(
            run["asked"]["precision"],
            run,
            f"used {run['precision']}",
            f"backward {run['backward_error']:.1e}, forward {run['forward_error']:.1e}",
            f"{run['peak_device_bytes'] / MIB:.0f} MiB",
            f"{rate / 1e12:.3g} TFLOP/s{of_sgemm}",
        )
    (double, x), (single, y) = runs
    memory = single["peak_device_bytes"] / double["peak_device_bytes"]
    system.say(
        "=>", f"mixed takes {memory:.1%} of the memory; x differs by {abs(x - y).max() / abs(x).max():.1e}"
    )
    return all(run["error"] < ACCURATE for run, _ in runs)


def limit(system: System) -> bool:
    run, x = system.limited()
    is_same, is_within = (
        x.tobytes() == system.ours("gpu")[1].tobytes(),
        run["peak_device_bytes"] <= system.limit,
    )
    system.show(
        "limited",
        run,
        f"{run['peak_device_bytes'] / MIB:.1f} {'of' if is_within else 'OVER'} {system.limit / MIB:.1f} MiB",
        f"{run['streamed_bytes'] / MIB:.0f} MiB pinned",
        f"factor with the pinning {system.limited_times()['factor']:.3f}",
        "the same bits" if is_same else "OTHER BITS",
    )
    return is_same and is_within and run["error"] < ACCURATE


def cpu(system: System) -> bool:
    run = system.ours("cpu")[0]
    ratio = run["time"]["factor"] / system.limited_times()["factor"]
    system.show("CPU", run, f"{run['threads']} threads")
    system.say("=>", f"CPU / limited, factor: {ratio:.2f}")
    return bool(run["error"] < ACCURATE)


def cudss(system: System) -> bool:
    run = system.cudss()
    sizes = ", ".join(f"{name} {run[name] / MIB:.0f}" for name in ("limit", "minimum", "held"))
    raised = ", so the limit was RAISED" if run["limit"] > system.limit else ""
    system.show("cuDSS", run, f"{sizes} MiB{raised}", f"a second factorization {run['time']['refactor']:.3f}")
    ours, ratios = system.limited_times(), []
    for phases in (["factor"], ["solve"], ["factor", "solve"], ["analyse", "factor", "solve"]):
        ratio = sum(run["time"][phase] for phase in phases) / sum(ours[phase] for phase in phases)
        ratios.append(f"{'+'.join(phases)}: {ratio:.2f}")
    system.say("=>", f"cuDSS / limited, {', '.join(ratios)}")
    return True


PARTS: dict[str, Callable[[System], bool]] = {part.__name__: part for part in (mixed, limit, cpu, cudss)}


def warm_cudss(systems: list[System]) -> None:
    """Fills its cache of kernels compiled at run time. A failure shows again in the timed run."""
    ready = [system for system in systems if hold(lambda system: system.limit, system)]
    with ThreadPoolExecutor(len(systems)) as pool:
        for system in ready:
            pool.submit(system.run_cudss)


def hold(part: Callable[[System], object], system: System) -> bool:
    try:
        return bool(part(system))
    except (subprocess.SubprocessError, OSError, ValueError) as failure:
        system.say("FAILED", str(getattr(failure, "stderr", None) or failure).strip())
        return False


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="problems")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--spsolve", type=Path, default=Path("build/spsolve"))
    parser.add_argument("--peers", type=Path, default=Path("build/peers"), help="the folder of build-peers")
    parser.add_argument("--size", choices=("small", "large"), default="small")
    parser.add_argument("--share", type=float, default=1 / 3, help="the limit, over the factors' size")
    parser.add_argument("--repeat", type=int, default=1, help="of our runs on the GPU")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=120)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--json", type=Path, help="also write every run's record here")
    return parser.parse_args()


def main() -> None:
    args = parse()
    args.cache.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("CUDSS_JIT_CACHE_DIR", str(args.cache))
    systems = [System(name, args) for name in args.names]
    with ProcessPoolExecutor(len(systems)) as pool:
        for job in [pool.submit(prepare, s.stem, s.name, args.size, args.seed) for s in systems]:
            job.result()
    args.sgemm = sgemm_rate(args.peers) if "mixed" in args.parts else None
    if args.sgemm:
        print(f"cuBLAS's SGEMM: {args.sgemm / 1e12:.1f} TFLOP/s")
    is_right = True
    for part in args.parts:
        if part == "cudss":
            warm_cudss(systems)
        for system in systems:
            is_right &= hold(PARTS[part], system)
            if args.json:
                args.json.write_text(json.dumps({"sgemm": args.sgemm} | {s.name: s.runs for s in systems}))
    sys.exit(not is_right)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times -logdet, -inverse, -schur and -singular beside plain solves and peers, and checks the results."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bodies
from compare import Run, measure, objection
from family import CACHE, Array

AGREES = 1e-6  # the digits that spsolve promises
LEAD = 3.2  # MUMPS gets so many times our seconds for the inverse, which is enough to show a lead of three


class Row(NamedTuple):
    figure: str
    ratio: str
    target: str
    detail: str
    error: float | None = None  # of our result, against a peer's or the known one


class Bench:
    """Runs each command once, however many contests need it."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.folder: Path = args.cache / f"queries-{args.size}-{args.seed}"
        self.runs: dict[str, Run] = {}
        self.answers: dict[str, Array] = {}

    def run(self, key: str, command: list[object], answer: Path) -> tuple[Run, Array]:
        if key not in self.runs:
            answer.unlink(missing_ok=True)
            self.runs[key] = measure([str(word) for word in command], self.args.repeat, self.args.timeout)
            self.answers[key] = np.load(answer) if answer.suffix == ".npy" else np.fromfile(answer)
            answer.unlink()
        return self.runs[key], self.answers[key]

    def ours(self, system: str, backend: str, *flags: str) -> tuple[Run, Array]:
        answer = self.folder / "answer.npy"
        command = [self.args.spsolve.resolve(), self.folder / f"{system}.npz", f"-backend={backend}", *flags]
        run, x = self.run(" ".join([system, backend, *flags]), [*command, "-json", f"-out={answer}"], answer)
        if why := objection(run, backend):
            raise ValueError(why)
        return run, x

    def peer(self, driver: str, system: str, last: object) -> tuple[Run, Array] | None:
        """None if that peer has not been built."""
        path, answer = self.args.peers.resolve() / driver, self.folder / "answer.bin"
        command = [path, "chol", self.folder / f"{system}.bin", answer, last]
        return self.run(f"{system} {path.name}", command, answer) if path.exists() else None

    def mumps(self, system: str) -> tuple[Run, Array] | None:
        seconds = 0.01
        if f"inverse:{system}" in self.args.contests and "cpu" in self.args.backend:
            seconds = (
                self.args.limit or LEAD * self.ours(system, "cpu", "-inverse=diagonal")[0]["time"]["query"]
            )
        return self.peer("mumps/mumps", system, seconds)


def distance(found: Array, wanted: Array) -> float:
    return float(abs(found - wanted).max() / abs(wanted).max())


def logdet(bench: Bench, name: str, backend: str) -> Iterator[Row]:
    plain, run = bench.ours(name, backend)[0], bench.ours(name, backend, "-logdet")[0]
    peer = bench.mumps(name)
    error = abs(run["logdet"] / peer[0]["logdet"] - 1) if peer else None
    detail = f"{run['time']['query']:.4f} s; {run['sum']:.3f} s in all, {plain['sum']:.3f} s without"
    yield Row("added time", f"{run['time']['query'] / plain['sum']:.2%}", "< 2%", detail, error)


def inverse(bench: Bench, name: str, backend: str) -> Iterator[Row]:
    plain, (run, diagonal) = bench.ours(name, backend)[0], bench.ours(name, backend, "-inverse=diagonal")
    ours, factor = run["time"]["query"], plain["time"]["factor"]
    peer, error = bench.mumps(name), None
    if peer:
        reached = ~np.isnan(peer[1])
        error = float(abs(diagonal[reached] / peer[1][reached] - 1).max())
    yield Row("factorizations", f"{ours / factor:.2f}", "<= 3", f"{ours:.3f} s / {factor:.3f} s", error)
    peak = "peak_device_bytes" if backend == "gpu" else "peak_host_bytes"
    detail = f"{run[peak] / 2**20:.0f} MiB / {plain[peak] / 2**20:.0f} MiB"
    yield Row("memory", f"{run[peak] / plain[peak]:.2f}", "<= 2", detail)
    if peer and backend == "cpu":
        theirs, share = peer[0]["time"]["query"], reached.mean()
        detail = f"{theirs:.1f} s for {share:.1%} of the entries, so {theirs / share:.0f} s for all"
        yield Row("MUMPS / ours", f"{'> ' if share < 1 else ''}{theirs / ours:.1f}", ">= 3", detail)


def schur(bench: Bench, name: str, backend: str) -> Iterator[Row]:
    run, s = bench.ours(name, backend, f"-schur={bench.folder / 'kept.npy'}")
    rival, driver = ("cuDSS", "gpu/cudss") if backend == "gpu" else ("PARDISO", "cpu/pardiso")
    if peer := bench.peer(driver, name, bench.folder / "kept.bin"):
        theirs = peer[0]["sum"]
        detail = f"{theirs:.3f} s / {run['sum']:.3f} s"
        yield Row(
            f"{rival} / ours", f"{theirs / run['sum']:.2f}", ">= 2", detail, distance(s.ravel(), peer[1])
        )
    else:
        yield Row("seconds", f"{run['sum']:.3f}", "", f"{driver} has not been built")


def singular(bench: Bench, name: str, backend: str) -> Iterator[Row]:
    """b is A times a known vector, so x is that less its part in the null space, which the physics gives."""
    pinned = bench.ours("heat-pinned" if name == "heat" else name, backend)[0]
    run, x = bench.ours(f"{name}-free", backend, "-singular")
    modes = np.linalg.qr(np.load(bench.folder / f"{name}-modes.npy"))[0]
    known = np.arange(1, len(x) + 1) * (1 + 5**0.5) / 2 % 1 - 0.5
    error = distance(x, known - modes @ (modes.T @ known)) if run["nullity"] == modes.shape[1] else np.inf
    detail = f"{run['sum']:.3f} s / {pinned['sum']:.3f} s; nullity {run['nullity']}"
    yield Row("free / pinned", f"{run['sum'] / pinned['sum']:.2f}", "<= 1.5", detail, error)


CONTESTS: dict[str, Callable[[Bench, str, str], Iterator[Row]]] = {
    f"{contest.__name__}:{name}": contest
    for contest, names in (
        (schur, ["elasticity"]),
        (singular, ["elasticity", "heat"]),
        (logdet, ["shell", "heat"]),
        (inverse, ["shell", "heat"]),
    )
    for name in names
}


def show(*cells: str) -> None:
    print("{:19} {:3} {:14} {:>7} {:>6} {:>11}  {}".format(*cells), flush=True)


def hold(bench: Bench, contest: str, backend: str) -> bool:
    """Prints its rows, and returns whether it ran and its result is right."""
    is_right = True
    try:
        for row in CONTESTS[contest](bench, contest.partition(":")[2], backend):
            agrees = row.error is None or row.error < AGREES
            error = "" if row.error is None else f"{'' if agrees else 'WRONG '}{row.error:.0e}"
            show(contest, backend, row.figure, row.ratio, row.target, error, row.detail)
            is_right &= agrees
    except (subprocess.SubprocessError, OSError, ValueError) as failure:
        show(contest, backend, "FAILED", "", "", "", str(getattr(failure, "stderr", None) or failure).strip())
        return False
    return is_right


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "contests", nargs="*", help=f"of {', '.join(CONTESTS)}; or either half of such a name"
    )
    parser.add_argument("--spsolve", type=Path, default=Path("build/spsolve"))
    parser.add_argument("--peers", type=Path, default=Path("build/peers"), help="the folder of build-peers")
    parser.add_argument("--size", choices=("small", "large"), default="small")
    parser.add_argument("--backend", type=lambda text: text.split(","), default="cpu", help="or cpu,gpu")
    parser.add_argument("--limit", type=float, help="seconds for MUMPS's entries of the inverse")
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=300)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--json", type=Path, help="also write every run's record here")
    args = parser.parse_args()
    matches = {word: [c for c in CONTESTS if word in (c, *c.split(":"))] for word in args.contests}
    if unknown := [word for word, found in matches.items() if not found]:
        parser.error(f"no contest is called {unknown[0]}")
    args.contests = list(dict.fromkeys(c for found in matches.values() for c in found) or CONTESTS)
    return args


def main() -> None:
    args = parse()
    bench = Bench(args)
    bench.folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("CUDSS_JIT_CACHE_DIR", str(args.cache))
    names = {contest.partition(":")[2] for contest in args.contests}
    with ProcessPoolExecutor(len(names)) as pool:
        for job in [pool.submit(bodies.prepare, bench.folder, name, args.size, args.seed) for name in names]:
            job.result()
    show("contest", "on", "figure", "", "target", "error", "")
    is_right = True
    for backend in args.backend:
        for contest in args.contests:
            is_right &= hold(bench, contest, backend)
            if args.json:
                args.json.write_text(json.dumps(bench.runs, indent=1))
    sys.exit(not is_right)


if __name__ == "__main__":
    main()

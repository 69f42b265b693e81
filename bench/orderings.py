#!/usr/bin/env python3
"""Compares spsolve's orderings: nd's flops with METIS's, and the time of auto with that of the best."""

import argparse
import json
import math
import subprocess
from pathlib import Path
from typing import Any

import scipy.io

import graphs
from family import CACHE

CANDIDATES = ("nd", "metis", "symamd")


def generated(cache: Path) -> list[Path]:
    cache.mkdir(parents=True, exist_ok=True)
    paths = [cache / f"{name}.mtx" for name in graphs.GRAPHS]
    for path in paths:
        if not path.exists():
            scipy.io.mmwrite(path, graphs.build(path.stem), symmetry="symmetric")
    return paths


def solve(path: Path, ordering: str, args: argparse.Namespace) -> dict[str, Any]:
    command = [args.spsolve, f"-file={path}", f"-P={ordering}", f"-backend={args.backend}", "-json"]
    done = subprocess.run(command + ["-analyse"] * args.flops_only, capture_output=True, check=False)
    record: dict[str, Any] = json.loads(done.stdout)
    record["seconds"] = sum(record["time"][phase] for phase in ("analyse", "factor", "solve"))
    return record


def compare(path: Path, args: argparse.Namespace) -> float:
    """Prints one row, and returns its ratio."""
    orderings = ("nd", "metis") if args.flops_only else ("auto", *CANDIDATES)
    # Turns are taken, so that a slow spell of the machine hits all alike.
    rounds = [[solve(path, ordering, args) for ordering in orderings] for _ in range(args.repeat)]
    runs = [min(tries, key=lambda run: run["seconds"]) for tries in zip(*rounds, strict=True)]
    ours, *others = (float(run["flops" if args.flops_only else "seconds"]) for run in runs)
    cells = " | ".join(f"{run['ordering']:6} {run['seconds']:7.4f} s {run['flops']:8.2e}" for run in runs)
    print(f"{path.name.partition('.mtx')[0]:20} {cells} | {ours / min(others):.2f}", flush=True)
    return ours / min(others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="matrices; by default those of graphs.py")
    parser.add_argument("--spsolve", type=Path, default=Path("build/spsolve"))
    parser.add_argument("--flops-only", action="store_true", help="compare nd with metis, factoring nothing")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--cache", type=Path, default=CACHE)
    args = parser.parse_args()
    ratios = [compare(path, args) for path in args.files or generated(args.cache)]
    label = "nd / metis, flops" if args.flops_only else "auto / best, analyse+factor+solve"
    print(f"{label}: geomean {math.prod(ratios) ** (1 / len(ratios)):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()

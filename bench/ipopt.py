#!/usr/bin/env python3
"""Runs CasADi's Ipopt on the programs of nlps.py, with spsolve and with its own MUMPS."""

import argparse
import re
import tempfile
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import spsolve

import nlps


class Run(NamedTuple):
    status: str
    objective: float
    iterations: int
    around: float  # seconds in the parts of Ipopt that call the linear solver
    within: float  # and in those calls, but Ipopt has no clock on MUMPS's factorization

    def __str__(self) -> str:
        return f"{self.status[:15]:15} {self.objective:15.8g} {self.iterations:4} {self.around:7.3f} s"


def run(program: nlps.Program, options: dict[str, Any]) -> Run:
    with tempfile.NamedTemporaryFile() as log:
        timed = {"output_file": log.name, "file_print_level": 3, "print_timing_statistics": "yes"}
        objective, stats = program.solve(options | timed)
        text = Path(log.name).read_text()

    def seconds(clocks: str) -> float:
        return sum(map(float, re.findall(rf"(?:{clocks})\..*wall: *([\d.]+)", text)))

    within = seconds("LinearSystem(?:SymbolicFactorization|Factorization|BackSolve)")
    around = seconds("InitializeIterates|PDSystemSolverSolveOnce")
    return Run(stats["return_status"], objective, stats["iter_count"], around, within)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=nlps.SUITE)
    parser.add_argument("--size", type=int, default=60000)
    args = parser.parse_args()
    print(
        "spsolve | MUMPS | its time over ours, with and without Ipopt's own share | our iterations over its"
    )
    rows = []
    for name in args.names:
        program = nlps.build(name, args.size)
        ours, theirs = run(program, spsolve.ipopt_options()), run(program, {"linear_solver": "mumps"})
        share = (ours.around - ours.within) * theirs.iterations / ours.iterations
        rows.append(
            (
                theirs.around / ours.around,
                (theirs.around - share) / ours.within,
                ours.iterations / theirs.iterations,
            )
        )
        print(f"{name:11}{ours} | {theirs} |", *(f"{ratio:.2f}" for ratio in rows[-1]), flush=True)
    for title, ratios in zip(("with", "without", "iterations"), zip(*rows, strict=True), strict=True):
        middle = f"geomean {geometric_mean(ratios):.2f}, median {median(ratios):.2f}"
        print(f"{title}: {middle}, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()

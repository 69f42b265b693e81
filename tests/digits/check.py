#!/usr/bin/env python3
"""Holds spsolve to its promise on seeded systems whose solutions are known to 100 digits and more.

Exit 0 must come with the digits asked for and an honest forward_error, and no system may be refused whose
componentwise condition number is under 1e13."""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from exact import truth_of
from families import FAMILIES

WELL_CONDITIONED = 1e13


def draw(family, seeds, folder):
    for seed in seeds:
        system = FAMILIES[family](np.random.default_rng([zlib.crc32(family.encode()), seed]))
        if truth := truth_of(system.a, system.b, system.basis):
            scipy.io.mmwrite(folder / f"{seed}.mtx", sp.coo_array(system.a), symmetry="general")
            scipy.io.mmwrite(folder / f"{seed}_b.mtx", system.b[:, None])
            yield str(seed), (system, truth)


def fault_in(record, system, truth, digits):
    rank = min(system.a.shape) if system.basis is None else len(system.basis)
    if record["status"] not in ("ok", "singular", "ill_conditioned", "inaccurate"):
        return record["message"]
    # A lower rank is a finding about A, which the record and a warning state. It is held to the same limit.
    if record["status"] != "ok" or record.get("rank", rank) < rank:
        refusal = record["message"] or f"rank {record.get('rank')}"
        return refusal if truth.cond < WELL_CONDITIONED else None
    error, claim = truth.error_of(scipy.io.mmread(record["out"]).ravel()), record["forward_error"]
    if error > 10.0**-digits or error > 2 * claim:
        return f"the error is {error:.1e}, and forward_error {claim:.1e}"
    return None


def check(command, family, seeds, folder):
    """Returns how many systems were mishandled."""
    folder.mkdir()
    problems = dict(draw(family, seeds, folder))
    done = subprocess.run(
        [*command, folder, "-rhs=bundled", f"-out={folder}/x/", "-json"],
        capture_output=True,
        text=True,
        check=False,
    )
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(records) == len(problems) > 0, done.stderr
    digits = next((int(flag[8:]) for flag in command if flag.startswith("-digits=")), 6)
    faults, outcomes = 0, collections.Counter()
    for record in records:
        seed = Path(record["file"]).stem
        system, truth = problems[seed]
        deficient = record.get("rank", np.inf) < min(system.a.shape) and record["status"] == "ok"
        outcomes["deficient" if deficient else record["status"]] += 1
        if fault := fault_in(record, system, truth, digits):
            faults += 1
            print(f"FAIL {family} {seed}, {system.a.shape}, condition {truth.cond:.0e}: {fault}")
    print(f"{family}: {', '.join(f'{count} {name}' for name, count in outcomes.most_common())}", flush=True)
    return faults


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, epilog="Flags after -- go to spsolve.")
    parser.add_argument("spsolve")
    parser.add_argument("--only", default="", help="the families whose name matches")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--seeds", type=int, default=40 * int(os.environ.get("SPSOLVE_TEST_EFFORT", "1")))
    parser.add_argument("--keep", type=Path, help="a new folder for the systems")
    args = parser.parse_args(sys.argv[1:split])
    command, seeds = [args.spsolve, *sys.argv[split + 1 :]], range(args.first, args.first + args.seeds)
    families = [family for family in FAMILIES if re.search(args.only, family)]
    with tempfile.TemporaryDirectory() as scratch:
        if args.keep:
            args.keep.mkdir()
        faults = sum(
            check(command, family, seeds, (args.keep or Path(scratch)) / family) for family in families
        )
    return int(faults > 0 or not families)


if __name__ == "__main__":
    sys.exit(main())

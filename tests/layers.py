#!/usr/bin/env python3
"""Checks the direction of includes, and that only cuda/runtime speaks CUDA's own language."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A file may include those of its own line, and of the lines above it. The longest match names its folder.
LAYERS = """
include
src/base
src/sparse
src/dense
src/io
src/analysis/symbolic
src/analysis/dissect
src/analysis/order
src/analysis/scale
src/analysis/flat
src/analysis
src/accuracy
src/iterative/coarsen
src/iterative/amg
src/iterative
cuda/runtime
cuda/sparse
cuda/direct cuda/qr
cuda/accuracy
cuda/lockstep
cuda/iterative
cuda
src/direct/fronts
src/direct
src/driver
src/api
src/apps/plot src/apps/ipopt
src/apps/cli
src/apps/mpi
"""
HEIGHT = {folder: height for height, line in enumerate(LAYERS.split("\n")) for folder in line.split()}

# The runtime's calls and types, instructions across a warp, and PTX.
CUDA_ONLY = re.compile(r"\bcuda[A-Z_]\w*|\b__\w+_sync\b|\bwarpSize\b|\basm\b")


def height_of(path):
    return next(HEIGHT[str(folder)] for folder in path.parents if str(folder) in HEIGHT)


def faults_in(path):
    text = (ROOT / path).read_text()
    for name in re.findall(r'#include "(.*)"', text):
        included = next(
            p for p in (Path("src", name), Path("include", name), Path(name)) if (ROOT / p).exists()
        )
        if height_of(included) > height_of(path):
            yield f"includes {included}, which lies above it"
    if path.parent != Path("cuda/runtime"):
        yield from (f"names {word}, as only cuda/runtime may" for word in CUDA_ONLY.findall(text))


def main():
    sources = [
        p for top in ("src", "cuda") for p in sorted((ROOT / top).rglob("*")) if p.suffix[1:2] in ("c", "h")
    ]
    faults = [f"{p.relative_to(ROOT)} {fault}" for p in sources for fault in faults_in(p.relative_to(ROOT))]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

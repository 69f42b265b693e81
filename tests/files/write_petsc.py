"""Writes petsc/."""

import os
from pathlib import Path

import scipy.io
from petsc4py import PETSc

os.chdir(Path(__file__).parent)
a, b = (
    scipy.io.mmread("A.mtx", spmatrix=False).tocsr(),
    PETSc.Vec().createWithArray(scipy.io.mmread("b.mtx").ravel()),
)
sparse = PETSc.Mat().createAIJ(a.shape, csr=(a.indptr, a.indices, a.data))
dense = PETSc.Mat().createDense(a.shape, array=a.toarray())
Path("petsc").mkdir(exist_ok=True)
for name, objects in {"system.dat": [sparse, b, -b], "A_dense.petsc": [dense], "b.bin": [b]}.items():
    viewer = PETSc.Viewer().createBinary(f"petsc/{name}", "w")
    viewer.pushFormat(PETSc.Viewer.Format.NATIVE)
    for one in objects:
        one.view(viewer)
    viewer.destroy()
    Path(f"petsc/{name}.info").unlink(missing_ok=True)

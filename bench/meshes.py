"""Unstructured, graded meshes of machine parts and flow domains, made by Gmsh and cached as .npz.

Gmsh is needed only when the cache lacks a mesh, so a cache can be copied to a machine without it.
"""

import copy
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from family import CACHE, Array

Geometry: TypeAlias = Any  # gmsh.model.occ, which has no types
Shape = Callable[[Geometry, np.random.Generator], None]


def bracket(occ: Geometry, rng: np.random.Generator) -> None:
    """An angle bracket with ribs and bolt holes."""
    parts = [occ.addBox(0, 0, 0, 4, 3, 0.5), occ.addBox(0, 0, 0, 0.5, 3, 3)]
    parts += [occ.addWedge(0.5, y, 0.5, 2.5, 0.25, 1.5) for y in rng.uniform((0.2, 2.2), (0.6, 2.6))]
    body, _ = occ.fuse([(3, parts[0])], [(3, part) for part in parts[1:]])
    holes = [occ.addCylinder(x, 1.5, -1, 0, 0, 2, rng.uniform(0.15, 0.3)) for x in (1.3, 2.3, 3.3)]
    holes += [occ.addCylinder(-1, y, 2.5, 2, 0, 0, rng.uniform(0.1, 0.25)) for y in (0.7, 1.5, 2.3)]
    occ.cut(body, [(3, hole) for hole in holes])


def porous(occ: Geometry, rng: np.random.Generator) -> None:
    """A block with twelve spherical voids."""
    cells = np.indices((3, 2, 2)).reshape(3, -1).T + 0.5 + rng.uniform(-0.12, 0.12, (12, 3))
    voids = [occ.addSphere(*centre, rng.uniform(0.1, 0.33)) for centre in cells]
    occ.cut([(3, occ.addBox(0, 0, 0, 3, 2, 2))], [(3, void) for void in voids])


def manifold(occ: Geometry, rng: np.random.Generator) -> None:
    """A pipe with a chamber and five branches."""
    parts = [occ.addCylinder(0, 0, 0, 7, 0, 0, 0.7), occ.addSphere(7, 0, 0, 1.4)]
    for x, angle in zip(range(1, 6), rng.uniform(0, 2 * np.pi, 5), strict=True):
        parts.append(occ.addCylinder(x, 0, 0, 0, 2 * np.cos(angle), 2 * np.sin(angle), rng.uniform(0.2, 0.4)))
    occ.fuse([(3, parts[0])], [(3, part) for part in parts[1:]])


def channel(occ: Geometry, rng: np.random.Generator) -> None:
    """A plane channel with a bank of cylinders."""
    cells = np.indices((4, 2)).reshape(2, -1).T + np.array([1, 0.5]) + rng.uniform(-0.2, 0.2, (8, 2))
    disks = [occ.addDisk(*centre, 0, *[rng.uniform(0.05, 0.2)] * 2) for centre in cells]
    occ.cut([(2, occ.addRectangle(0, 0, 0, 7, 2))], [(2, disk) for disk in disks])


def mesh(shape: Shape, dims: int, spacing: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points and simplices, one a column, in Gmsh's own numbering. Curved faces get finer elements.

    The generator is left as it was, whether or not the mesh was cached.
    """
    path = CACHE / f"mesh-{shape.__name__}-{dims}d-{spacing}-{copy.deepcopy(rng).bytes(4).hex()}.npz"
    if not path.exists():
        import gmsh

        gmsh.initialize(interruptible=False)
        gmsh.option.setNumber("General.Terminal", 0)
        gmsh.option.setNumber("Mesh.MeshSizeMax", spacing)
        gmsh.option.setNumber("Mesh.MeshSizeFromCurvature", round(2 / spacing))
        shape(gmsh.model.occ, copy.deepcopy(rng))
        gmsh.model.occ.synchronize()
        gmsh.model.mesh.generate(dims)
        tags, coordinates, _ = gmsh.model.mesh.getNodes()
        _, corners = gmsh.model.mesh.getElementsByType({2: 2, 3: 4}[dims])
        gmsh.finalize()
        used, cells = np.unique(corners, return_inverse=True)
        points = coordinates.reshape(-1, 3)[np.argsort(tags)[np.searchsorted(np.sort(tags), used)]]
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, points=points.astype("f4"), cells=cells.reshape(-1, dims + 1).astype("i4"))
    with np.load(path) as stored:
        return np.ascontiguousarray(stored["points"].T, float), np.ascontiguousarray(stored["cells"].T)

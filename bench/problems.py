"""All of the benchmark's problems, by name."""

import applications
import arrows
import models
from family import Matrix

GROUPS = {"applications": applications.SUITE, "models": models.SUITE, "arrows": arrows.SUITE}
SUITE = {name: problem for group in GROUPS.values() for name, problem in group.items()}


def build(name: str, size: str, seed: int) -> Matrix:
    return SUITE[name].build(size, seed)

"""Finds the conductivities along a rod from its temperatures, by gradients through a sparse solve."""

import numpy as np
import scipy.sparse as sp
import torch

import spsolve

NODES = 40  # between two ends that are kept cold

# Each segment adds a 2 x 2 matrix. The entries that meet are summed, and those of the ends are left out.
segment = np.arange(NODES + 1).repeat(4)
row, col = segment - np.tile([1, 1, 0, 0], NODES + 1), segment - np.tile([1, 0, 1, 0], NODES + 1)
inside = (np.minimum(row, col) >= 0) & (np.maximum(row, col) < NODES)
sign = np.where(row == col, 1.0, -1.0)[inside]
analysis = spsolve.analyse(sp.coo_array((sign, (row[inside], col[inside]))))
heat = torch.eye(NODES, dtype=torch.float64)[:, [0, -1]]  # two experiments


def temperatures(conductivity: torch.Tensor) -> torch.Tensor:
    return spsolve.torch.solve(analysis, heat, torch.asarray(sign) * conductivity[segment[inside]])


def main() -> None:
    truth = 1.5 + torch.sin(torch.linspace(0, 6, NODES + 1, dtype=torch.float64))
    measured = temperatures(truth)
    logarithm = torch.zeros_like(truth, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [logarithm], max_iter=500, tolerance_change=0, line_search_fn="strong_wolfe"
    )

    def misfit() -> torch.Tensor:
        optimizer.zero_grad()
        loss = 1e4 * (temperatures(logarithm.exp()) - measured).square().sum()
        loss.backward()  # type: ignore[no-untyped-call]
        return loss

    optimizer.step(misfit)  # type: ignore[no-untyped-call]
    print(f"the conductivities are off by {(logarithm.detach().exp() - truth).abs().max():.1e}")


if __name__ == "__main__":
    main()

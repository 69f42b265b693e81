"""Solutions and componentwise condition numbers of dense systems, in 250-digit arithmetic."""

import decimal
from dataclasses import dataclass

import numpy as np

decimal.getcontext().prec = 250
ROUNDING = decimal.Decimal(2) ** -53


@dataclass
class Truth:
    x: np.ndarray  # of Decimal; a complex one has its imaginary parts after its real parts
    cond: float

    def error_of(self, x):
        x = widen(np.r_[x.real, x.imag] if len(x) < len(self.x) else x)
        error, size = abs(x - self.x).max(), abs(self.x).max()
        return float(error / size) if size else float(error > 0)


def widen(array):
    return np.vectorize(decimal.Decimal, otypes=[object])(array.astype(float))


def invert(a):
    """By Gauss-Jordan elimination. None if A is singular."""
    n = len(a)
    scale = abs(a).max(axis=1)
    if not scale.all():
        return None
    work = np.c_[a, widen(np.eye(n))] / scale[:, None]
    for k in range(n):
        p = k + abs(work[k:, k]).argmax()
        if abs(work[p, k]) < decimal.Decimal("1e-200"):
            return None
        work[[k, p]] = work[[p, k]]
        work[k] /= work[k, k]
        for i in np.flatnonzero(work[:, k]):
            if i != k:
                work[i] -= work[i, k] * work[k]
    return work[:, n:]


def pseudo_inverse(a, basis):
    """`basis` lists independent rows of a wide A that span the others; None means that A has full rank."""
    if basis is not None:
        right = pseudo_inverse(a[basis], None)
        return right @ pseudo_inverse(a @ right, None)
    if a.shape[0] == a.shape[1]:
        return invert(a)
    tall = a if a.shape[0] > a.shape[1] else a.T
    gram = invert(tall.T @ tall)
    if gram is None:
        return None
    return gram @ a.T if tall is a else a.T @ gram


def truth_of(a, b, basis=None):
    """The condition number is the first-order change in x, in the infinity norm, for relative changes in each
    entry of A and b. None if A lacks the rank that it was taken to have."""
    if np.iscomplexobj(a):
        basis = None if basis is None else np.r_[basis, basis + len(a)]
        a, b = np.block([[a.real, -a.imag], [a.imag, a.real]]), np.r_[b.real, b.imag]
    a, b = widen(a), widen(b)
    inverse = pseudo_inverse(a, basis)
    if inverse is None:
        return None
    x = inverse @ b
    terms = abs(a) @ abs(x) + abs(b)
    change = abs(inverse) @ terms
    if a.shape[0] > a.shape[1] or basis is not None:
        # Heavy rows that depend on each other agree only until they are rounded.
        residual = abs(b - a @ x) + ROUNDING * abs(widen(np.eye(len(b))) - a @ inverse) @ terms
        change += abs(inverse @ inverse.T) @ (abs(a).T @ residual)
    if a.shape[0] < a.shape[1]:
        projector = widen(np.eye(len(x))) - inverse @ a
        change += abs(projector) @ (abs(a).T @ abs(inverse.T @ x))
    size = abs(x).max()
    return Truth(x, float(change.max() / size) if size else np.inf)

"""Writes the two systems, and scipy/."""

import os
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

os.chdir(Path(__file__).parent)
random = np.random.default_rng(16)
# Eighths are exact in single precision too. No symmetry hides a transposed reading.
a = random.integers(-16, 17, (6, 6)) * (random.random((6, 6)) < 0.4) / 8 + 9 * np.eye(6)
z = a + 1j * a.T[::-1] / 4
b = random.integers(-99, 100, 6) / 8
c = b + 1j * b[::-1]
for name, value in {"A": sp.coo_array(a), "Z": sp.coo_array(z), "b": b[:, None], "c": c[:, None]}.items():
    scipy.io.mmwrite(f"{name}.mtx", value)

Path("scipy").mkdir(exist_ok=True)
os.chdir("scipy")
for layout in ("csr", "csc", "coo", "dia"):
    sp.save_npz(f"A_{layout}.npz", sp.coo_array(a).asformat(layout))
sp.save_npz("A_bsr.npz", sp.bsr_array(a, blocksize=(2, 3)), compressed=False)
sp.save_npz("A_float32.npz", sp.csr_matrix(a, dtype=np.float32))
sp.save_npz("Z_csr.npz", sp.csr_array(z))
sp.save_npz("b_coo.npz", sp.coo_array(b))
sp.save_npz("b_csr.npz", sp.csr_array(b))
sp.save_npz("b_row.npz", sp.csr_matrix(b))
np.save("A_rows.npy", a)
np.save("A_columns_big_endian.npy", np.asfortranarray(a, dtype=">f8"))
np.save("Z_complex64.npy", z.astype(np.complex64))
np.save("b.npy", b)
np.save("b_column.npy", b[:, None])
np.save("c.npy", c)
np.save("eight_b_int16.npy", (8 * b).astype(np.int16))
np.save("pickled.npy", sp.csr_array(a))
np.savez("system.npz", K=a, f=b, tolerance=1e-6)
np.savetxt("b.txt", b, header="the load")
np.savetxt("c.txt", c)
scipy.io.savemat("system.mat", {"A": sp.csc_array(a), "b": b})
scipy.io.savemat(
    "several.mat", {"K": sp.csc_array(a), "M": sp.csc_array(z), "f": b, "u": -b}, do_compression=True
)
np.savez("pickled.npz", K=sp.csr_array(a), M=np.eye(6), b=b)
scipy.io.savemat("reference.mat", {"A": sp.csc_array(a), "x_true": b})

"""One process with other libraries' BLAS and OpenMP, and a system without one of ours."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from common import Case

import nnblas

OTHERS = [
    name for name in ("scipy.linalg", "torch") if importlib.util.find_spec(name.split(".")[0])
]

PROGRAM = """
import sys, numpy as np, scipy.linalg, threadpoolctl
torch = sys.modules.get("torch")

def settings():
    of_torch = torch and torch.get_num_threads()  # which sets OpenMP's, the first time
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return pools, of_torch, np.float64(1e-308) / 1000, np.geterr()

x = np.random.default_rng(0).normal(size=(3000, 20))
for threads in (1, 3):
    threadpoolctl.threadpool_limits(threads)
    before = settings()
    model = nnblas.learn(x, x[:, 0] ** 2, widths=[12], solver="lm", epochs=15)
    assert np.std(model.predict(x) - x[:, 0] ** 2) < 0.5
    assert settings() == before and before[2] > 0, (before, settings())
    assert np.allclose(scipy.linalg.solve(x.T @ x, x.T @ x), np.eye(20))
    assert not torch or np.allclose((torch.tensor(x).T @ torch.tensor(x)).numpy(), x.T @ x)
"""


class Neighbours(Case):
    def test_either_order_of_import_works_and_changes_no_setting(self):
        for order in (["nnblas", *OTHERS], [*OTHERS, "nnblas"]):
            program = f"import {', '.join(order)}\n{PROGRAM}"
            subprocess.run([sys.executable, "-c", program], check=True, timeout=120)

    def test_a_missing_library_is_named_with_its_package(self):
        shutil.copytree(Path(nnblas.__file__).parent, "nnblas")
        library = Path("nnblas/libnnblas-python.so")
        library.write_bytes(library.read_bytes().replace(b"liblbfgs.so.0", b"liblbfgs.so.X"))
        done = subprocess.run(
            [sys.executable, "-c", "import nnblas"], capture_output=True, text=True
        )
        self.assertIn(
            "ImportError: nnblas needs the system's liblbfgs (on Debian: liblbfgs0)", done.stderr
        )

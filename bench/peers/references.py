"""What a default fit is judged beside. The results are kept in the build folder."""

from __future__ import annotations

import os
import warnings
from pathlib import Path

import numpy as np
import ours
import pandas as pd
from joblib import Memory
from request import Array
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

DATA = Path(os.environ.get("NNBLAS_DATA_DIR", "data"))
remembered = Memory(ours.BUILD / "references", verbose=0).cache


def gaussian_process(x: Array, y: Array, test: Array) -> tuple[Array, Array]:
    """Its predictions, and an observation's standard deviation."""
    warnings.simplefilter("ignore")
    kernel = ConstantKernel() * RBF(np.ones(x.shape[1])) + WhiteKernel(1e-2, (1e-12, 10))
    process = GaussianProcessRegressor(kernel, normalize_y=True)
    mean, std = x.mean(0), x.std(0)
    predictions, deviations = process.fit((x - mean) / std, y).predict((test - mean) / std, True)
    return predictions, deviations


def trees(x: Array, y: Array, test: Array) -> list[Array]:
    kinds = (ExtraTreesRegressor, HistGradientBoostingRegressor)
    return [kind(random_state=0).fit(x, y).predict(test) for kind in kinds]


def line(x: Array, y: Array, test: Array) -> Array:
    weights = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y)[0]
    return np.asarray(test @ weights[:-1] + weights[-1])


def table(name: str, separator: str, target: str) -> tuple[Array, Array, Array, Array]:
    """Without repeated rows, and with every fifth held out: x, y, test and truth."""
    frame = pd.read_csv(DATA / name, sep=separator).drop_duplicates()
    y = frame.pop(target).to_numpy(float)
    x, held = pd.get_dummies(frame).to_numpy(float), np.arange(len(y)) % 5 == 4
    return x[~held], y[~held], x[held], y[held]

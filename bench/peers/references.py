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
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

DATA = Path(os.environ.get("NNBLAS_DATA_DIR", "data"))
remembered = Memory(ours.BUILD / "references", verbose=0).cache


def standardised(x: Array, test: Array) -> tuple[Array, Array]:
    scaler = StandardScaler().fit(x)
    return scaler.transform(x), scaler.transform(test)


def tuned_process(x: Array, y: Array) -> GaussianProcessRegressor:
    warnings.simplefilter("ignore")
    kernel = ConstantKernel() * RBF(np.ones(x.shape[1])) + WhiteKernel(1e-2, (1e-12, 10))
    return GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y)


def gaussian_process(x: Array, y: Array, test: Array) -> tuple[Array, Array]:
    """Its predictions, and an observation's standard deviation."""
    x, test = standardised(x, test)
    predictions, deviations = tuned_process(x, y).predict(test, True)
    return predictions, deviations


def component_process(x: Array, y: Array, test: Array) -> Array:
    """On 24 principal components, with one kernel that is tuned on 400 rows of the first six."""
    x, test = standardised(x, test)
    components = PCA(24, svd_solver="full")
    scores = components.fit_transform(y)
    kernel = tuned_process(x[:400], scores[:400, :6]).kernel_
    process = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True).fit(x, scores)
    return np.asarray(components.inverse_transform(process.predict(test)))


def classifiers(x: Array, y: Array, test: Array) -> list[tuple[Array, Array]]:
    """Each one's classes and probabilities."""
    warnings.simplefilter("ignore")
    x, test = standardised(x, test)
    kinds = (
        ExtraTreesClassifier(200, random_state=0),
        HistGradientBoostingClassifier(random_state=0),
        SVC(C=10, probability=True, random_state=0),
        LogisticRegression(max_iter=1000),
        MLPClassifier(random_state=0),
    )
    return [(kind.fit(x, y).predict(test), kind.predict_proba(test)) for kind in kinds]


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

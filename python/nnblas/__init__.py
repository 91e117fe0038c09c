"""Multilayer perceptrons on libnnblas: fit in Python, and run the model in C or Fortran.

    model = nnblas.learn(x, y)
    values, errors = model.predict_std(new_x)
    model.save("model.safetensors")

`Regressor` and `Classifier` are for scikit-learn, which only they need."""

from typing import TYPE_CHECKING, Any

from ._library import VERSION as __version__
from ._model import Model, learn, load
from ._records import Progress, Trial
from ._report import Report
from ._residuals import Block, Residuals

if TYPE_CHECKING:
    from ._estimators import Classifier as Classifier
    from ._estimators import Regressor as Regressor

__all__ = [
    "Block",
    "Model",
    "Progress",
    "Report",
    "Residuals",
    "Trial",
    "learn",
    "load",
    "__version__",
]


def __getattr__(name: str) -> Any:
    if name not in ("Classifier", "Regressor"):
        raise AttributeError(f"module 'nnblas' has no attribute {name!r}")
    from . import _estimators

    return getattr(_estimators, name)

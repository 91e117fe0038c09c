"""Regressor and Classifier, for scikit-learn."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ._arrays import Array
from ._library import lib
from ._model import learn

FLOATS = [np.float64, np.float32]


def merge_copies(x: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """scikit-learn asks that weights give exactly the model that copies give, in any order."""
    rows = np.column_stack([x, y])
    _, first, place = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return x[first], y[first], np.bincount(place.ravel(), weights)


class Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        widths: Sequence[int] | None = None,
        *,
        hidden: str | None = None,
        members: int | None = None,
        threads: int | None = None,
        random_state: Any = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.widths = widths
        self.hidden = hidden
        self.members = members
        self.threads = threads
        self.random_state = random_state
        self.options = options

    def _learn(self, x: Array, y: Array, weights: Array, groups: Any, **fixed: Any) -> None:
        for name, value in (self.options or {}).items():
            if np.ndim(value) > 0:
                raise ValueError(f"options cannot hold the array {name!r}; use nnblas.learn")
        kept = weights > 0
        if groups is None:
            x, y, weights = merge_copies(x[kept], y[kept], weights[kept])
        else:
            x, y, weights, groups = x[kept], y[kept], weights[kept], np.asarray(groups)[kept]
        options: dict[str, Any] = {
            "widths": self.widths,
            "hidden": self.hidden,
            "members": self.members,
            "threads": self.threads,
            "seed": int(check_random_state(self.random_state).randint(2**31 - 1)),
            "weights": None if (weights == 1).all() else weights,
            "groups": groups,
        }
        self.model_ = learn(x, y, **(options | fixed | (self.options or {})))
        self.model_._network.set_labels(lib.NNB_INPUT_NAME, getattr(self, "feature_names_in_", []))

    def _inputs(self, x: ArrayLike) -> Any:
        check_is_fitted(self)
        return validate_data(self, x, reset=False, dtype=FLOATS)


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """nnblas.learn for values. What is None is chosen by the fit, and `options` holds any other
    keywords of nnblas.learn. After a fit, `model_` is the nnblas.Model."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        x, values = validate_data(self, X, y, dtype=FLOATS, multi_output=True, y_numeric=True)
        weights = _check_sample_weight(sample_weight, x, ensure_non_negative=True)
        self._learn(x, np.asarray(values, float), weights, groups)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        x = self._inputs(X)
        return self.model_.predict_std(x) if return_std else self.model_.predict(x)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """nnblas.learn for classes. Its parameters are those of Regressor."""

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        x, labels = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(labels)
        weights = _check_sample_weight(sample_weight, x, ensure_non_negative=True)
        self.classes_ = np.unique(labels[weights > 0])
        if len(self.classes_) < 2:
            raise ValueError("y has only one class")
        self._learn(
            x, np.searchsorted(self.classes_, labels), weights, groups, loss="cross_entropy"
        )
        self.model_._network.set_labels(lib.NNB_OUTPUT_CLASS, [str(c) for c in self.classes_])
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        x = self._inputs(X)
        return self.model_.predict(x)

    def predict(self, X: ArrayLike) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

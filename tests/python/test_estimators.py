"""Regressor and Classifier in scikit-learn. With DEFAULT_FITS set, its checks take some minutes."""

import os
import subprocess
import sys

import joblib
import numpy as np
from common import Case, surface
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import nnblas

QUICK = {"widths": (4,), "options": {"solver": "lm", "epochs": 20}}


class Estimators(Case):
    def test_they_pass_its_checks(self):
        for estimator in (nnblas.Regressor, nnblas.Classifier):
            check_estimator(estimator() if "DEFAULT_FITS" in os.environ else estimator(**QUICK))

    def test_pipelines_cross_validation_and_joblib(self):
        x, y = surface()
        pipeline = make_pipeline(StandardScaler(), nnblas.Regressor(threads=1))
        self.assertGreater(cross_val_score(pipeline, x, y, cv=2, n_jobs=2).min(), 0.99)
        classifier = nnblas.Classifier(**QUICK).fit(x, np.where(y > 0.3, 7, -1))
        joblib.dump(classifier, "dumped")
        self.assertGreater(joblib.load("dumped").score(x, np.where(y > 0.3, 7, -1)), 0.9)

    def test_weights_count(self):
        x, y = [[0], [0], [1], [1]], [0, 4, 1, 5]
        line = nnblas.Regressor((), options={"solver": "lm", "lambda_": 0})
        self.near(line.fit(x, y, sample_weight=[3, 1, 3, 1]).predict([[0], [1]]), [1, 2], 1e-3)

    def test_a_class_without_weight_is_left_out_and_arrays_in_options_are_refused(self):
        x, labels = surface()[0], np.array(["a", "b", "c"] * 20)
        fitted = nnblas.Classifier(**QUICK).fit(x, labels, sample_weight=labels != "c")
        self.assertEqual(fitted.classes_.tolist(), ["a", "b"])
        with self.assertRaisesRegex(ValueError, "sigma"):
            nnblas.Regressor(options={"sigma": np.ones(60)}).fit(*surface())

    def test_scikit_learn_is_optional(self):
        program = "import sys; sys.modules['sklearn'] = None; from nnblas import *; Model([1, 1])"
        self.assertEqual(subprocess.run([sys.executable, "-c", program]).returncode, 0)

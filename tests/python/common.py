"""Small problems, and a folder for each test."""

import os
import tempfile
import unittest

import numpy as np

import nnblas

QUICK = {"widths": [6], "solver": "lm", "epochs": 60}


def surface(rows=60, seed=0):
    x = np.random.default_rng(seed).uniform(-1, 1, (rows, 2))
    return x, np.sin(x[:, 0]) + x[:, 1] ** 2


def fitted():
    return nnblas.learn(*surface(), **QUICK)


class Case(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)

    def near(self, actual, expected, tolerance=0.0):
        self.assertEqual(np.shape(actual), np.shape(expected))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)

"""What the examples print. usage: test_examples.py EXAMPLE PROGRAM"""

import csv
import math
import re
import subprocess
import sys
from statistics import fmean


def active_learning(program):
    rows = list(csv.DictReader(subprocess.check_output([program], text=True).splitlines()))

    def runs_needed(strategy):
        """To an error that is not lost again."""
        own = [
            (int(row["runs"]), float(row["rmse"])) for row in rows if row["strategy"] == strategy
        ]
        last_miss = max(runs for runs, error in own if error > 1e-3)
        return min(runs for runs, _ in own if runs > last_miss)

    assert runs_needed("active") <= runs_needed("random") / 2, rows


def poisson(program):
    assert float(subprocess.check_output([program], text=True).split()[-1]) < 3e-6


def copper(program):
    text = subprocess.check_output([program, "80"], text=True)
    energy, force = map(float, re.findall(r"(\S+) meV", text))
    assert energy < 3 and force < 10, text


def rate_constant(program):
    lines = subprocess.check_output([program, "40"], text=True).splitlines()
    draws = [[float(word) for word in line.split()[2::2]] for line in lines]
    assert fmean(abs(rate - 2e-6) < 2 * error for rate, error in draws) >= 0.85, lines
    assert len(draws) == 40 and fmean(error for _, error in draws) < 2e-8, lines


def vibrations(program):
    lines = subprocess.check_output([program], text=True).replace(",", "").splitlines()
    fitted, exact = ([float(word) for word in line.split()[2::2]] for line in lines)
    assert all(abs(a - b) < 1 for a, b in zip(fitted, exact, strict=True)) and exact[0] > 1000, (
        lines
    )


def curve_fit(program):
    lines = subprocess.check_output([program], text=True).splitlines()
    rows = [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(lines)]
    curve = [row for row in rows if "fit" in row]
    assert (len(rows), len(curve)) == (60 + 141, 141)
    assert all(math.isfinite(v) for row in rows for v in row.values())

    def error(row):
        return row["fit"] - math.exp(-row["t"] / 5) * math.cos(1.5 * row["t"])

    def between(*spans):
        return [row for row in curve if any(a <= row["t"] <= b for a, b in spans)]

    def band(rows):
        return fmean(row["curve_std"] for row in rows)

    noise, measured = 0.05, between((0, 3.9), (6, 9.9))
    rmse = math.sqrt(fmean(error(row) ** 2 for row in measured))
    assert rmse < 0.7 * noise, rmse
    assert rmse / 2 < band(measured) < 2 * rmse, (band(measured), rmse)
    assert fmean(abs(error(row)) < 3 * row["curve_std"] for row in curve) > 0.95
    for unmeasured in (between((4.5, 5.5)), between((11, 11.5))):
        assert band(unmeasured) > 2 * band(measured), band(unmeasured)
    for row in between((0, 10.5)):  # beyond, the curve's part leaves no digits for the noise
        found = math.sqrt(row["observation_std"] ** 2 - row["curve_std"] ** 2)
        assert abs(found - noise) < 0.01, row


def reaction_diffusion(program):
    """The front must end inside the grid: once all has burnt, any surrogate agrees."""
    text = subprocess.check_output([program, "64"], text=True)
    original, surrogate = map(float, re.findall(r"burnt fraction ([^,\s]+)", text))
    assert abs(original - 0.529) < 0.001, text
    assert abs(surrogate - original) < 0.002, text
    assert 0 < float(re.search(r"largest error in a cell (\S+)", text)[1]) < 0.02, text


globals()[sys.argv[1]](sys.argv[2])

"""Textbook test functions, over their usual ranges."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from request import Array


@dataclass(frozen=True)
class Function:
    name: str
    ranges: tuple[tuple[float, float], ...]
    formula: Callable[..., Array]

    def sample(self, rows: int, seed: int) -> tuple[Array, Array]:
        """Uniform inputs, in the function's own units, and their exact values."""
        low, high = np.transpose(self.ranges)
        x = np.random.default_rng(seed).uniform(low, high, (rows, len(low)))
        return x, self.formula(*x.T)


def hartmann(*x: Array) -> Array:
    heights = np.array([1, 1.2, 3, 3.2])
    steepness = np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    )
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    distances = (steepness * (np.stack(x, 1)[:, None] - centres) ** 2).sum(2)
    return np.asarray(-np.exp(-distances) @ heights)


def borehole(*x: Array) -> Array:
    well, reach, upper, upper_head, lower, lower_head, length, conductivity = x
    log = np.log(reach / well)
    resistance = log * (1 + 2 * length * upper / (log * well**2 * conductivity) + upper / lower)
    return np.asarray(2 * np.pi * upper * (upper_head - lower_head) / resistance)


def piston(*x: Array) -> Array:
    mass, area, volume, spring, pressure, ambient, gas = x
    force = pressure * area + 19.62 * mass - spring * volume / area
    heat = pressure * volume * ambient / gas
    filled = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * heat) - force)
    return np.asarray(2 * np.pi * np.sqrt(mass / (spring + area**2 * heat / filled**2)))


def friedman(*x: Array) -> Array:
    return np.asarray(
        10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    )


def ishigami(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2)


def park(a: Array, b: Array, c: Array, d: Array) -> Array:
    return np.asarray(
        (np.sqrt(a**2 + (b + c**2) * d) - a) / 2 + (a + 3 * d) * np.exp(1 + np.sin(c))
    )


def waves(a: Array, b: Array) -> Array:
    return np.asarray(np.sin(3 * a) * np.cos(2 * b))


def ripple(*x: Array, bins: int) -> Array:
    """A damped power law with an oscillation on it. A spectrum is a row."""
    height, tilt, frequency, cutoff, depth = (column[:, None] for column in x)
    k = np.linspace(0.02, 1, bins)
    envelope = height * (k / 0.3) ** tilt / np.exp((k / cutoff) ** 2)
    return np.asarray(envelope + envelope * depth * np.cos(frequency * k))


def film(*x: Array) -> Array:
    """The reflectance of three layers on a substrate, from 400 to 900 nm, by their admittance."""
    *thicknesses, top, middle, absorption = (column[:, None] for column in x)
    nm = np.linspace(400, 900, 500)
    indices = (
        top + 3e3 / nm**2,
        middle + 4e4 / nm**2 + 1j * absorption * (500 / nm) ** 3,
        1.45 + 3.5e3 / nm**2,
    )
    admittance = 3.4 + 0.03j + 2.2e5 / nm**2
    for index, thickness in zip(indices[::-1], thicknesses[::-1], strict=True):
        turn = -1j * np.tan(2 * np.pi * index * thickness / nm)
        admittance = index * (admittance + index * turn) / (index + admittance * turn)
    return np.asarray(abs((1 - admittance) / (1 + admittance)) ** 2)


def glow(*x: Array) -> Array:
    """A black body behind dust, with three emission lines, from 0.3 to 3 microns."""
    kelvins, magnitude, redshift, width, strength, dust = (column[:, None] for column in x)
    microns = np.geomspace(0.3, 3, 1000) / (1 + redshift)
    planck = microns**-5 / np.expm1(14388 / (microns * kelvins))
    emission = np.ones_like(planck)
    for centre, height in {0.486: 0.4, 0.656: 1, 1.282: 0.3}.items():
        emission += strength * height * np.exp(-(np.log(microns / centre) ** 2) / (2 * width**2))
    return np.asarray(planck * emission * 10 ** (magnitude - 0.68 * dust / microns))


def ripple_in(bins: int) -> Function:
    ranges = ((1, 2), (-0.2, 0.2), (28, 32), (0.6, 0.9), (0.3, 0.5))
    return Function("ripple", ranges, partial(ripple, bins=bins))


UNIT = (0.0, 1.0)
HARTMANN = Function("hartmann", (UNIT,) * 6, hartmann)
BOREHOLE = Function(
    "borehole",
    (
        (0.05, 0.15),
        (100, 50000),
        (63070, 115600),
        (990, 1110),
        (63.1, 116),
        (700, 820),
        (1120, 1680),
        (9855, 12045),
    ),
    borehole,
)
PISTON = Function(
    "piston",
    ((30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (90000, 110000), (290, 296), (340, 360)),
    piston,
)
FRIEDMAN = Function("friedman", (UNIT,) * 10, friedman)
ISHIGAMI = Function("ishigami", ((-np.pi, np.pi),) * 3, ishigami)
PARK = Function("park", (UNIT,) * 4, park)
BOWL = Function("bowl", ((-1, 1),) * 30, lambda *x: np.square(x).sum(0))
FILM = Function("film", ((80, 140), (40, 80), (150, 230), (1.38, 1.5), (2.1, 2.4), (0, 0.05)), film)
GLOW = Function(
    "glow", ((3000, 12000), (-0.5, 0.5), (0, 0.02), (0.01, 0.03), (0, 2), (0, 0.5)), glow
)


def rmse(a: Array, b: Array) -> float:
    return float(np.sqrt(np.mean((a - b) ** 2)))

"""An emulator of the OH profile of hydrogen's flame in air, from Cantera's detailed chemistry.

usage: flame.py NNBLAS_COMMAND FOLDER. It leaves its tables, the model and flame.svg there.
Tables that are there already are not computed again.
"""

from pathlib import Path
from typing import Any

import cantera
import matplotlib.pyplot as plt
import numpy as np
import surrogate
from surrogate import AIR, ATMOSPHERE

# The inlet's temperature, the pressure and the equivalence ratio.
LOWEST, HIGHEST = [300, ATMOSPHERE / 2, 0.6], [500, 2 * ATMOSPHERE, 1.8]
MIDDLE = np.sqrt(np.multiply(LOWEST, HIGHEST))
FRONT_TEMPERATURE = 900
MILLIMETRES = np.linspace(-0.2, 1.3, 200)  # behind the front
TARGETS = [f"OH_{i}" for i in range(len(MILLIMETRES))]
MODEL = "flame.safetensors"


def mixture(gas: Any, temperature: float, pressure: float, phi: float) -> Any:
    gas.set_equivalence_ratio(phi, "H2", AIR)
    gas.TP = temperature, pressure
    return gas


def first_flame() -> Any:
    """The others keep its grid and its front's place, so that they vary smoothly."""
    flame = cantera.FreeFlame(mixture(cantera.Solution("h2o2.yaml"), *MIDDLE), width=0.02)
    flame.solve(loglevel=0, auto=True)
    flame.fixed_temperature = FRONT_TEMPERATURE
    flame.set_refine_criteria(ratio=2, slope=0.02, curve=0.04)
    flame.flame.set_steady_tolerances(default=(1e-6, 1e-12))
    flame.solve(loglevel=0)
    return flame


def profile(flame: Any, state: Any) -> Any:
    """The mole fraction of OH. The solver starts from the last flame."""
    gas = mixture(flame.gas, *state)
    flame.inlet.T, flame.P, flame.inlet.X = gas.TPX
    flame.solve(loglevel=0, refine_grid=False)
    distances = 1000 * (flame.grid - flame.fixed_temperature_location)
    return np.interp(MILLIMETRES, distances, flame.X[gas.species_index("OH")])


def profiles(states: Any) -> Any:
    """Goes on each time to the nearest state that is left."""
    flame, last = first_flame(), MIDDLE
    results, left = np.empty((len(states), len(TARGETS))), list(range(len(states)))
    while left:
        nearest = left.pop(np.linalg.norm(np.log(states[left] / last), axis=1).argmin())
        last = states[nearest]
        results[nearest] = profile(flame, last)
    return results


def simulate(name: str, count: int, seed: int) -> tuple[Any, Any]:
    if not Path(name).exists():
        print(f"Computing {count} flames for {name} ...", flush=True)
        states = surrogate.random_states(LOWEST, HIGHEST, count, seed)
        surrogate.write_table(name, np.column_stack([states, profiles(states)]), TARGETS)
    rows = np.loadtxt(name, delimiter=",", skiprows=1)
    return rows[:, :3], rows[:, 3:]


def rms(values: Any, axis: int | None = None) -> Any:
    return np.sqrt(np.mean(values**2, axis))


def draw(states: Any, truth: Any, predicted: Any, bars: Any) -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
    by_peak = np.argsort(-truth.max(1))
    for i, row in enumerate(by_peak[[0, len(by_peak) // 2, -1]]):
        temperature, pressure, phi = states[row]
        label = f"{temperature:.0f} K, {pressure / ATMOSPHERE:.1f} atm, φ = {phi:.1f}"
        left.plot(MILLIMETRES, 100 * predicted[row], f"C{i}", label=label)
        left.plot(MILLIMETRES[::8], 100 * truth[row, ::8], f"C{i}o", mfc="white", ms=4)
    left.set(ylabel="OH, mole %", title="Lines: the network. Circles: Cantera.")
    right.semilogy(MILLIMETRES, 100 * rms(predicted - truth, 0), "C3", label="error")
    right.semilogy(MILLIMETRES, 100 * rms(bars, 0), "k--", label="error bar, 1σ")
    right.set(ylabel="mole %", title=f"Root mean square of {len(truth)} fresh flames")
    for panel in left, right:
        panel.set_xlabel("mm behind the front")
        panel.title.set_fontsize("medium")
        panel.legend(fontsize="small")
    surrogate.save_picture(figure, "flame.svg")


def main() -> None:
    surrogate.enter_folder()
    simulate("flames.csv", 120, 1)
    states, truth = simulate("fresh.csv", 40, 2)
    seconds = surrogate.train(f"flames.csv --target 4-{3 + len(TARGETS)} -o {MODEL}")
    columns = surrogate.predict(MODEL, states, "--error-bars")
    predicted, bars = (np.transpose([columns[t + end] for t in TARGETS]) for end in ("", "_std"))
    errors = (predicted - truth) / truth.max(1, keepdims=True)
    covered = np.abs(predicted - truth) <= 1.96 * bars
    print(f"Fitted in {seconds:.0f} s. Fresh flames are off by {rms(errors):.3%} ", end="")
    print(f"of their peak (RMS), and {np.abs(errors).max():.2%} at worst.")
    print(f"The 95% bars hold {covered.mean():.1%} of the values, ", end="")
    print(f"and {covered.mean(0).min():.1%} at the worst point.")
    draw(states, truth, predicted, bars)


if __name__ == "__main__":
    main()

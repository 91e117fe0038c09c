"""A surrogate for the ignition delay of hydrogen in air, from Cantera's detailed chemistry.

usage: ignition.py NNBLAS_COMMAND FOLDER. It leaves its tables, the model and ignition.svg there.
"""

import io
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import cantera
import matplotlib.pyplot as plt
import numpy as np

PROGRAM = str(Path(sys.argv[1]).resolve())
COLDEST, HOTTEST, ATMOSPHERE = 850, 1800, 101325
GAS = cantera.Solution("h2o2.yaml")


def delay(temperature: float, pressure: float, phi: float) -> float:
    """The seconds until a mixture at constant pressure has warmed by 400 K."""
    GAS.set_equivalence_ratio(phi, "H2", "O2:1, N2:3.76")
    GAS.TP = temperature, pressure
    reactor = cantera.IdealGasConstPressureReactor(GAS, clone=False)
    integrator, warmed = cantera.ReactorNet([reactor]), temperature + 400
    while warmed > reactor.T:
        last_time, last_temperature = integrator.time, reactor.T
        integrator.step()
    ends = [last_temperature, reactor.T], [last_time, integrator.time]
    return float(np.interp(warmed, *ends))


def write_table(name: str, states: Any, delays: Any) -> None:
    rows = np.column_stack([states, delays])
    np.savetxt(name, rows, "%.10g", ",", header="T,p,phi,tau", comments="")


def simulate(name: str, count: int, seed: int) -> tuple[Any, Any]:
    lowest, highest = [COLDEST, ATMOSPHERE / 2, 0.4], [HOTTEST, 50 * ATMOSPHERE, 2.5]
    random = np.random.default_rng(seed)
    states = np.exp(random.uniform(np.log(lowest), np.log(highest), (count, 3)))
    delays = np.array([delay(*state) for state in states])
    write_table(name, states, delays)
    return states, delays


def nnblas(arguments: str) -> str:
    return subprocess.check_output([PROGRAM, *arguments.split(), "-q"], text=True)


def predict(states: Any) -> Any:
    write_table("states.csv", states, np.zeros(len(states)))
    return np.loadtxt(io.StringIO(nnblas("predict ignition.safetensors states.csv")), skiprows=1)


def draw() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "libnnblas"})
    figure, panel = plt.subplots(figsize=(7, 2.9), layout="constrained")
    inverse = np.linspace(1000 / HOTTEST, 1000 / COLDEST, 121)
    for i, atmospheres in enumerate((1, 8, 40)):
        states = [(1000 / v, atmospheres * ATMOSPHERE, 1) for v in inverse]
        panel.semilogy(inverse, predict(states), f"C{i}", label=f"{atmospheres} atm")
        panel.semilogy(inverse[::8], [delay(*s) for s in states[::8]], f"C{i}o", mfc="white")
    panel.set(xlabel="1000 K / T", ylabel="ignition delay, s")
    panel.legend(title="Lines: the network. Circles: Cantera.", ncols=3, alignment="left")
    figure.savefig("ignition.svg", metadata={"Date": None})


def main() -> None:
    os.makedirs(sys.argv[2], exist_ok=True)
    os.chdir(sys.argv[2])
    simulate("ignition.csv", 2000, 1)
    states, delays = simulate("fresh.csv", 1000, 2)
    start = time.perf_counter()
    print(nnblas("train ignition.csv --target tau -o ignition.safetensors"), end="")
    seconds, errors = time.perf_counter() - start, np.abs(predict(states) / delays - 1)
    print(f"Fitted in {seconds:.0f} s. Fresh delays, from {delays.min():.0e} to ", end="")
    print(f"{delays.max():.0e} s, are off by {np.median(errors):.3%} (median), ", end="")
    print(f"and {errors.max():.1%} at worst.")
    draw()


if __name__ == "__main__":
    main()

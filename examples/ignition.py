"""A surrogate for the ignition delay of hydrogen in air, from Cantera's detailed chemistry.

usage: ignition.py NNBLAS_COMMAND FOLDER. It leaves its tables, the model and ignition.svg there.
"""

from typing import Any

import cantera
import matplotlib.pyplot as plt
import numpy as np
import surrogate
from surrogate import AIR, ATMOSPHERE

COLDEST, HOTTEST, MODEL = 850, 1800, "ignition.safetensors"
GAS = cantera.Solution("h2o2.yaml")


def delay(temperature: float, pressure: float, phi: float) -> float:
    """The seconds until a mixture at constant pressure has warmed by 400 K."""
    GAS.set_equivalence_ratio(phi, "H2", AIR)
    GAS.TP = temperature, pressure
    reactor = cantera.IdealGasConstPressureReactor(GAS, clone=False)
    integrator, warmed = cantera.ReactorNet([reactor]), temperature + 400
    while warmed > reactor.T:
        last_time, last_temperature = integrator.time, reactor.T
        integrator.step()
    ends = [last_temperature, reactor.T], [last_time, integrator.time]
    return float(np.interp(warmed, *ends))


def simulate(name: str, count: int, seed: int) -> tuple[Any, Any]:
    lowest, highest = [COLDEST, ATMOSPHERE / 2, 0.4], [HOTTEST, 50 * ATMOSPHERE, 2.5]
    states = surrogate.random_states(lowest, highest, count, seed)
    delays = np.array([delay(*state) for state in states])
    surrogate.write_table(name, np.column_stack([states, delays]), ["tau"])
    return states, delays


def predict(states: Any) -> Any:
    return surrogate.predict(MODEL, states)["tau"]


def draw() -> None:
    figure, panel = plt.subplots(figsize=(7, 2.9), layout="constrained")
    inverse = np.linspace(1000 / HOTTEST, 1000 / COLDEST, 121)
    for i, atmospheres in enumerate((1, 8, 40)):
        states = [(1000 / v, atmospheres * ATMOSPHERE, 1) for v in inverse]
        panel.semilogy(inverse, predict(states), f"C{i}", label=f"{atmospheres} atm")
        panel.semilogy(inverse[::8], [delay(*s) for s in states[::8]], f"C{i}o", mfc="white")
    panel.set(xlabel="1000 K / T", ylabel="ignition delay, s")
    panel.legend(title="Lines: the network. Circles: Cantera.", ncols=3, alignment="left")
    surrogate.save_picture(figure, "ignition.svg")


def main() -> None:
    surrogate.enter_folder()
    simulate("ignition.csv", 2000, 1)
    states, delays = simulate("fresh.csv", 1000, 2)
    seconds = surrogate.train(f"ignition.csv --target tau -o {MODEL}")
    errors = np.abs(predict(states) / delays - 1)
    print(f"Fitted in {seconds:.0f} s. Fresh delays, from {delays.min():.0e} to ", end="")
    print(f"{delays.max():.0e} s, are off by {np.median(errors):.3%} (median), ", end="")
    print(f"and {errors.max():.1%} at worst.")
    draw()


if __name__ == "__main__":
    main()

"""Draws the manual's charts.

usage: charts.py BENCH_JSON PEERS_JSON CURVE_FIT_CSV ACTIVE_LEARNING.csv FOLDER

The inputs come from `./run bench --json`, `./run peers --json FILE` and two examples.
"""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

OURS = "libnnblas"


def loops_against_gemm(results: list[dict[str, Any]]) -> Any:
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
    for panel, task in zip(panels, ("predict", "train"), strict=True):
        for i, name in enumerate(dict.fromkeys(r["workload"] for r in results)):
            rows = [
                r for r in results if (r["workload"], r["task"], r["type"]) == (name, task, "float")
            ]
            batches = [r["batch"] for r in rows]
            panel.loglog(batches, [r["gemm_gflops"] for r in rows], f"C{i}", label=name)
            panel.loglog(batches, [r["loop_gflops"] for r in rows], f"C{i}:")
        panel.set(title=f"{task}: GEMM (solid) and loops (dotted)", xlabel="rows in a batch")
    panels[0].set_ylabel("GFLOP/s, float, one core")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def against_peers(tables: dict[str, dict[str, dict[str, float]]]) -> Any:
    tables = {title: timings for title, timings in tables.items() if "speech" in timings}
    figure, panel = plt.subplots(figsize=(9, 4.2), layout="constrained")
    for i, name in enumerate(next(iter(tables.values()))):
        times = [timings[name] for timings in tables.values()]
        ratios = [min(s for peer, s in t.items() if peer != OURS) / t[OURS] for t in times]
        panel.semilogx(ratios, np.arange(len(times)) + (i - 2) / 9, "o", label=name)
    panel.axvline(1, color="grey")
    panel.set_yticks(range(len(tables)), list(tables))
    panel.set_xticks([1, 2, 3, 5, 10], ["1", "2", "3", "5", "10"])
    panel.set_xlabel("the fastest peer's time over libnnblas's")
    panel.invert_yaxis()
    panel.grid(axis="x", alpha=0.3)
    panel.legend()
    return figure


def error_band(table: Any) -> Any:
    figure, panel = plt.subplots(figsize=(7, 3.5), layout="constrained")
    t, fit = table["t"], table["fit"]
    for column, label, shade in (
        ("observation_std", "a new observation", "#dbe9f6"),
        ("curve_std", "the curve", "#9ecae1"),
    ):
        band = 1.96 * table[column]
        panel.fill_between(t, fit - band, fit + band, color=shade, lw=0, label=f"95% for {label}")
    panel.plot(t, fit, "C0", label="fit")
    panel.plot(t, table["true"], "C1--", label="truth")
    panel.plot(t, table["measured"], "k.", label="measured")
    panel.set(xlabel="t", ylabel="y")
    panel.legend(ncols=2)
    return figure


def active_learning(table: Any) -> Any:
    figure, panel = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for strategy, label in (("active", "where the bar is widest"), ("random", "at random")):
        rows = table[table["strategy"] == strategy]
        panel.semilogy(rows["runs"], rows["rmse"], ".-", label=label)
    panel.set_xlabel("runs of the simulation")
    panel.set_ylabel("RMSE of the surrogate")
    panel.grid(alpha=0.3)
    panel.legend()
    return figure


def main() -> None:
    bench, peers, curve, runs, folder = map(Path, sys.argv[1:])
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS})
    figures = {
        "loops-gemm": loops_against_gemm(json.loads(bench.read_text())["results"]),
        "peers": against_peers(json.loads(peers.read_text())),
        "error-band": error_band(np.genfromtxt(curve, delimiter=",", names=True)),
        "active-learning": active_learning(np.genfromtxt(runs, None, delimiter=",", names=True)),
    }
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()

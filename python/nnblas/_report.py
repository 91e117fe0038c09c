"""What a fit says of itself."""

import math
from dataclasses import dataclass, fields

from ._records import Figures, Trial


@dataclass(frozen=True, repr=False)
class Report(Figures):
    """The fields of nnb_fit_report, the trials, and the results of a fit to residuals."""

    trials: tuple[Trial, ...]
    residual_rms: tuple[float, ...] = ()
    unknowns: tuple[float, ...] = ()
    unknown_std: tuple[float, ...] = ()

    def __repr__(self) -> str:
        """The figures that apply, and a table of the trials."""
        lines = []
        for field in fields(self):
            value = getattr(self, field.name)
            numbers = value if isinstance(value, tuple) else (value,)
            if (
                field.name == "trials"
                or not numbers
                or (isinstance(value, float) and math.isnan(value))
            ):
                continue
            shown = (f"{n:.6g}" if isinstance(n, float) else str(n) for n in numbers)
            lines.append(f"{field.name:<22}{', '.join(shown)}")
        if self.trials:
            lines.append(f"\n  {'error':>9}  {'work':>7}  trial (* chosen, - given up)")
        for trial in self.trials:
            mark = "*" if trial.chosen else " " if trial.complete else "-"
            lines.append(f"{mark} {trial.error:9.3g}  {trial.work:7.1e}  {trial.recipe}")
        return "\n".join(lines)

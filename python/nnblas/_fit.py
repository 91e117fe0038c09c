"""One call of nnb_fit or nnb_learn, from keywords to the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import Views, as_array
from ._columns import Labels, inputs_for
from ._library import check, ffi, fields_of, lib, value_of
from ._network import Network, Spec
from ._progress import Callback, Monitor
from ._records import Options, Trial
from ._report import Report
from ._residuals import Equations, Residuals

FIELDS = dict(ffi.typeof("nnb_fit_options").fields)


class FitOptions(Options, total=False):
    """The fields of nnb_fit_options. None leaves one to the library."""

    progress: Callback | bool | None
    residuals: Residuals | None


class Fit:
    """Holds all that the library's structs point to. `network` is None for nnb_learn."""

    def __init__(self, network: Network | None, x: Any, y: Any, given: Mapping[str, Any]) -> None:
        self.network, self.views, self.labels = network, Views(), Labels(network, x, y)
        self.x = self.views.of(inputs_for(network, x), "x")
        self.y = self.views.of(self.labels.targets(y), "y")
        if y is None and not network:
            raise ValueError("learn needs y; with residuals alone, one of the shape (0, outputs)")
        self.monitor = Monitor(given.get("progress"))
        self.trials = ffi.new("nnb_trial[]", lib.NNB_MOST_TRIALS)
        self.options = ffi.new("nnb_fit_options *", lib.FIT_DEFAULTS)
        self.options.trials = self.trials
        self.options.progress = ffi.addressof(lib, "call_throttled")
        self.options.user = self.monitor.throttle
        self.equations: Equations | None = None
        self.status = lib.NNB_OK
        for name, value in given.items():
            if name not in FitOptions.__annotations__:
                raise TypeError(
                    f"{name!r} is not an option; they are {', '.join(FitOptions.__annotations__)}"
                )
            if value is not None and name != "progress":
                self.set_option(name, value)

    def set_option(self, name: str, value: Any) -> None:
        field = name.removesuffix("_")
        ctype = FIELDS[field].type
        if name == "residuals":
            outputs = self.network.outputs if self.network else self.y.cols
            self.equations = Equations(value, self.x.cols, outputs, self.monitor.fail)
            value = self.equations.pointer[0]
        elif ctype.kind == "struct":
            value = self.view_for(name, value)
        elif ctype.kind == "enum":
            value = value_of(ctype, value, name)
        try:
            setattr(self.options, field, value)
        except (TypeError, OverflowError) as error:
            raise TypeError(f"{name} cannot be {value!r}: {error}") from None

    def view_for(self, name: str, value: Any) -> Any:
        if name == "held_out_predictions":
            return self.views.of_output(value, name)
        if name == "validation_x":
            value = inputs_for(self.network, value, self.labels.inputs)
        elif name == "validation_y":
            value = self.labels.targets(value)
        elif name == "groups" and np.asarray(value).dtype.kind not in "biuf":
            value = np.unique([str(group) for group in np.ravel(value)], return_inverse=True)[1]
        elif name == "sigma" and np.ndim(value) == 0:
            value = np.broadcast_to(value, (self.y.rows, self.y.cols))
        elif name in ("slopes", "slope_sigma"):
            value = as_array(self.labels.in_model_order(value, self.labels.inputs, name), name)
            value = value.reshape(len(value), -1) if value.ndim == 3 else value
        elif name == "sigma":
            value = self.labels.in_model_order(value, self.labels.outputs, name)
        return self.views.of(value, name)

    def run(self, spec: Spec | None = None) -> tuple[Network, Report] | None:
        """Returns the result, if there is one. Call `raise_any_error` once that is safe."""
        figures, made = ffi.new("nnb_fit_report *"), ffi.new("nnb_model **")
        self.options.architecture = spec.pointer if spec else ffi.NULL
        network = self.network.copy() if self.network else None
        try:
            if network:
                self.status = lib.nnb_fit(network.pointer, self.x, self.y, self.options, figures)
            else:
                self.status = lib.nnb_learn(made, self.x, self.y, self.options, figures)
        finally:
            network = Network(made[0]) if made[0] else network
            self.monitor.clear()
        if not network or self.status or (self.equations and self.equations.has_failed):
            return None
        self.labels.give_to(network)
        return network, self.report_of(figures[0])

    def raise_any_error(self) -> None:
        if self.monitor.exception:
            raise self.monitor.exception
        check(self.status)

    def report_of(self, figures: Any) -> Report:
        values = fields_of(figures)
        values["trials"] = tuple(Trial(**fields_of(self.trials[t])) for t in range(figures.trials))
        if self.equations:
            values["residual_rms"] = tuple(self.equations.residual_rms.tolist())
            values["unknowns"] = tuple(self.equations.unknowns.tolist())
            values["unknown_std"] = tuple(self.equations.unknown_std.tolist())
        return Report(**values)

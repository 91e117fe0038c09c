"""A fit's callback: the caller's function, a line in a terminal or a notebook, and Ctrl-C."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ._library import ffi, fields_of
from ._records import Progress

Callback = Callable[[Progress], object]

QUIET_SECONDS = 2  # a shorter fit shows nothing
INTERVAL = 0.1  # between looks for Ctrl-C, in seconds


def has_audience() -> bool:
    return sys.stderr is not None and ("ipykernel" in sys.modules or sys.stderr.isatty())


class Monitor:
    """An exception cannot pass through the library. So the first is kept, and stops the fit."""

    def __init__(self, progress: Callback | bool | None) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise TypeError("progress must be a function, True or False")
        self.function = progress if callable(progress) else None
        self.shows = progress is True or (progress is None and has_audience())
        self.start, self.shown = time.monotonic(), 0
        self.exception: BaseException | None = None
        self.callback = ffi.callback("nnb_progress_callback", self.call, 1, self.fail)
        self.throttle = ffi.new("throttle *", [self.callback, 0 if self.function else INTERVAL])

    def fail(self, _: object, exception: BaseException, traceback: Any) -> None:
        if self.exception is None:
            self.exception = exception.with_traceback(traceback)

    def call(self, pointer: Any, _: Any) -> bool:
        if self.exception is not None:
            return True
        progress = Progress(**fields_of(pointer[0]))
        if self.shows and (seconds := time.monotonic() - self.start) > QUIET_SECONDS:
            task = "trying candidates" if progress.trial else "training"
            self.show(f"{seconds:.0f} s, {task}: epoch {progress.epoch}, loss {progress.loss:.3g}")
        answer = self.function(progress) if self.function else None
        return answer is True or answer is np.True_

    def show(self, line: str) -> None:
        print(f"\r{line:{self.shown}}\r", end="", file=sys.stderr, flush=True)
        self.shown = len(line)

    def clear(self) -> None:
        if self.shown:
            self.show("")

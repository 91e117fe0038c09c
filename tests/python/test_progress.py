"""Long fits: stopping them, watching them, and what other threads can do meanwhile."""

import os
import pty
import signal
import subprocess
import sys
import threading
import time

import numpy as np
from common import Case, surface

import nnblas

ENDLESS = {"solver": "adam", "epochs": 10**7, "learning_rate": 0.01}


class Stopping(Case):
    def setUp(self):
        self.x, self.y = surface()

    def assert_trained(self, model):
        self.assertLess(np.std(model.predict(self.x) - self.y), 0.2)
        self.assertEqual(model.report.stop, "callback")

    def test_a_callback_sees_every_epoch_and_can_stop_the_fit(self):
        epochs, model = [], nnblas.Model([2, 8, 1])
        model.fit(
            self.x, self.y, progress=lambda p: epochs.append(p.epoch) or p.epoch == 300, **ENDLESS
        )
        self.assertEqual(epochs, list(range(1, 301)))
        self.assert_trained(model)

    def test_an_exception_in_a_callback_is_raised_and_the_model_is_kept(self):
        model = nnblas.Model([2, 8, 1])
        with self.assertRaises(ZeroDivisionError):
            model.fit(self.x, self.y, progress=lambda p: 0 / (300 - p.epoch), **ENDLESS)
        self.assert_trained(model)

    def test_another_thread_runs_and_its_ctrl_c_stops_the_fit(self):
        # A shell starts its background jobs with this signal ignored.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, before)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        with self.assertRaises(KeyboardInterrupt) as caught:
            nnblas.learn(self.x, self.y, widths=[8], **ENDLESS)
        self.assert_trained(caught.exception.model)

    def test_a_prediction_lets_other_threads_run(self):
        model, x = nnblas.Model([2, 500, 500, 1]), np.zeros((20_000, 2))
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)  # so that only a release of the lock lets this thread go on
        done = []
        thread = threading.Thread(target=lambda: done.append(model.predict(x)))
        thread.start()
        time.sleep(0.001)
        self.assertEqual(done, [])
        thread.join()


class Display(Case):
    PROGRAM = f"""
import os, signal, nnblas
nnblas._progress.QUIET_SECONDS = 0
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.4)
try:
    nnblas.Model([1, 4, 1]).fit([0.0, 1.0], [0.0, 1.0], **{ENDLESS})
except KeyboardInterrupt:
    pass
"""

    def test_progress_shows_in_a_terminal_and_a_notebook_only(self):
        def shown(prelude, stderr=subprocess.PIPE):
            command = [sys.executable, "-c", prelude + self.PROGRAM]
            return subprocess.run(command, stderr=stderr, check=True).stderr

        self.assertEqual(shown(""), b"")
        self.assertIn(b"training: epoch", shown("import sys; sys.modules['ipykernel'] = sys"))
        screen, terminal = pty.openpty()
        shown("", terminal)
        os.set_blocking(screen, False)
        self.assertRegex(os.read(screen, 1 << 16), rb"training: epoch.*\r +\r$")

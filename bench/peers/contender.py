"""A Python peer: `contender.py NAME THREADS` answers the lines that contender.h describes."""

import importlib
import math
import sys
import time

from request import Call, Request

BUDGET = 0.1


def best_time(call: Call) -> float:
    """As best_time in harness.c."""
    best, calls, end = math.inf, 1, time.perf_counter() + BUDGET
    while math.isinf(best) or time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        seconds = time.perf_counter() - start
        if seconds < 1e-3:
            calls *= 2
        else:
            best = min(best, seconds / calls)
    return best


def main() -> None:
    peer = importlib.import_module(f"with_{sys.argv[1]}")
    last: Request | None = None
    calls: list[Call] = []
    for line in sys.stdin:
        request = Request.parse(line)
        if request != last:
            # The ways that the peer can do the task, each warmed up. A step's call is an epoch.
            last, calls = request, peer.ways(request, int(sys.argv[2]))
            for call in calls:
                call()
        units = request.rows // request.batch if request.task.startswith("step") else 1
        print(min(map(best_time, calls), default=math.nan) / units, flush=True)


if __name__ == "__main__":
    main()

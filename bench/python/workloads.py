"""The workloads, which every library runs in as many ways as it ordinarily offers. Each result is checked."""

import dataclasses
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Floats: TypeAlias = npt.NDArray[np.float32]

# Few enough that no driver's queue fills, which would make the host wait for the GPU.
CALLS = 500
# Calls take turns between two outputs, each with its own factor, so that arguments change from one to the next.
FACTORS = (2.0, 3.0)
# A transfer is not repeated once its rounds have taken this long.
SLOW_SECONDS = 0.6
X = np.arange(64, dtype=np.float32)


@functools.cache
def random_floats(mebibytes: int) -> Floats:
    return np.random.default_rng(0).random(mebibytes << 18, np.float32)


@dataclasses.dataclass
class Calls:
    """`y += a * x` on 64 floats."""

    issue: Callable[[], object]
    """Makes `CALLS` calls and submits them. Only this is timed."""
    read: Callable[[], list[Any]]
    """Waits, and gives the two outputs, which started as zeros."""

    def measure(self, rounds: int, _: int) -> float:
        times = []
        for done in range(1, 10 * rounds + 1):
            start = time.perf_counter()
            self.issue()
            times.append((time.perf_counter() - start) / CALLS)
            for y, a in zip(self.read(), FACTORS, strict=True):
                np.testing.assert_array_equal(y, X * (a * done * CALLS / 2))
        return statistics.median(times)


@dataclasses.dataclass
class RoundTrip:
    """An ordinary NumPy array goes to a buffer in GPU memory, and comes back as one."""

    prepare: Callable[[Floats], Callable[[], Any]]
    """Makes what is reused, and gives the function that is timed."""

    def measure(self, rounds: int, mebibytes: int) -> float:
        data = random_floats(mebibytes)
        run, times = self.prepare(data), []
        for _ in range(rounds + 1):
            data += 1
            start = time.perf_counter()
            result = run()
            times.append(time.perf_counter() - start)
            assert np.array_equal(result, data) and not np.may_share_memory(result, data)
            del result
            if sum(times[1:]) > SLOW_SECONDS:
                break
        return statistics.median(times[1:])


Ways: TypeAlias = dict[str, Calls | RoundTrip]

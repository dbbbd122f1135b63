"""What the profiler and the debug mode report."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class ProfileRow:
    """The GPU time, in seconds, of each `"dispatch"`, `"pass"` or `"group"` with one label."""

    kind: str
    label: str
    count: int
    total: float
    min: float
    max: float

    @property
    def mean(self) -> float:
        """The time of one."""
        return self.total / self.count


class Profile:
    """What `Device.take_profile` gives. It prints as a table."""

    def __init__(self, table: str, rows: Sequence[ProfileRow], trace: bytes) -> None:
        self._table, self._trace = table, trace
        self.rows = rows
        """A row for each kind and label, with the largest total first."""

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the latest events in Chrome's Trace Event Format, which Perfetto opens."""
        Path(path).write_bytes(self._trace)

    def __repr__(self) -> str:
        return self._table


@dataclasses.dataclass(frozen=True)
class Faults:
    """What `Device.take_faults` gives."""

    messages: Sequence[str]
    """The first faults, such as a read past the end of a span."""
    total: int
    """How many there were."""
    printed: Sequence[str]
    """What shaders gave to `printf`."""

"""Times small kernel calls and large transfers from Python, with Halcyte and its peers.

Install Halcyte's wheel, `wgpu` and CuPy beside each other, and run this file. Each library has a process of its own,
and they are measured one after another. Times are medians, and a ratio sets Halcyte's best way against the peer's best.
"""

import argparse
import importlib
import json
import subprocess
import sys

from workloads import random_floats

LIBRARIES = ["halcyte", "cupy", "wgpu", "slangpy"]
# Each workload's title, unit, units in a second, and the most that Halcyte's time may be of each peer's.
WORKLOADS = {
    "Calls": ("Host time of a small kernel call", "µs", 1e6, {"slangpy": 0.5, "wgpu": 0.5, "cupy": 1.0}),
    "RoundTrip": ("NumPy to the GPU and back", "ms", 1e3, {"slangpy": 1.0, "wgpu": 1.0, "cupy": 1.0}),
}


def measure(library: str, rounds: int, mebibytes: int) -> None:
    """Sets a library up, and then measures it once its input closes."""
    version, ways = importlib.import_module(f"with_{library}").ways()
    random_floats(mebibytes)
    print(f"{library} {version}", flush=True)
    sys.stdin.read()
    best: dict[str, float] = {}
    for name, way in ways.items():
        workload, seconds = type(way).__name__, way.measure(rounds, mebibytes)
        _, unit, scale, _ = WORKLOADS[workload]
        print(f"{seconds * scale:10.2f} {unit}  {library}: {name}", file=sys.stderr, flush=True)
        best[workload] = min(seconds, best.get(workload, seconds))
    print(json.dumps(best), flush=True)


def compare(libraries: list[str]) -> int:
    command, pipe = [sys.executable, __file__, *sys.argv[1:], "--measure"], subprocess.PIPE
    processes = {name: subprocess.Popen([*command, name], stdin=pipe, stdout=pipe, text=True) for name in libraries}
    for process in processes.values():
        assert process.stdout
        print(process.stdout.readline(), end="", flush=True)
    best = {}
    for library, process in processes.items():
        output, _ = process.communicate()
        if process.returncode == 0:
            best[library] = json.loads(output.splitlines()[-1])
        else:
            print(f"{library} failed, and is left out", flush=True)
    for workload, (title, _, _, targets) in WORKLOADS.items():
        print(f"\n{title}")
        for peer in [peer for peer in targets if {peer, "halcyte"} <= best.keys()]:
            ratio = best["halcyte"][workload] / best[peer][workload]
            print(f"{ratio:10.2f} times {peer}'s: {'meets' if ratio <= targets[peer] else 'misses'} {targets[peer]}")
    return len(best) != len(libraries)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--rounds", type=int, default=5, help="transfers, and tens of batches of calls")
    parser.add_argument("--mebibytes", type=int, default=256, help="the size of a transfer")
    parser.add_argument("--measure", choices=LIBRARIES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(options.measure, options.rounds, options.mebibytes)
    else:
        sys.exit(compare(options.libraries))

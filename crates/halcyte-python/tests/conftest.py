"""Fixtures, and leaving out the tests whose names say that they need what this machine lacks."""

import gc
import importlib.util
import itertools
import signal
import time
from pathlib import Path

import pytest

import halcyte

ROOT = Path(__file__).parents[3]
SAXPY = """
import halcyte;
struct Args { Span<float> x; SpanMut<float> y; float a; }
[shader("compute"), numthreads(64, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.y[id.x] += args.a * args.x[id.x]; }
"""
NOT_RUN = pytest.StashKey[list[str]]()


def has(need):
    libraries = {"torch": ["torch"], "cuda": ["torch", "cupy"]}[need]
    return all(map(importlib.util.find_spec, libraries)) and (need != "cuda" or halcyte.Device().cuda_index is not None)


def pytest_configure():
    # A job that a shell starts in the background inherits Ctrl-C as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    config.stash[NOT_RUN] = []
    for need in ["torch", "cuda"]:
        needy = [item for item in items if f"given_{need}" in item.name]
        if needy and not has(need):
            config.stash[NOT_RUN].append(f"Not run: {len(needy)} tests whose names hold `given_{need}`")
            config.hook.pytest_deselected(items=needy)
            items[:] = [item for item in items if item not in needy]


def pytest_terminal_summary(terminalreporter, config):
    for line in config.stash.get(NOT_RUN, []):
        terminalreporter.write_line(line)


@pytest.fixture(scope="session")
def device():
    yield halcyte.Device()
    gc.collect()


@pytest.fixture(scope="session")
def saxpy(device):
    return device.compile_shader("saxpy.slang", SAXPY).kernel()


@pytest.fixture(scope="session")
def kernel(device):
    """Makes a kernel of the fields of `args`, a body in which `i` is the thread, and any declarations."""
    serials = itertools.count()

    def make(fields, body, declarations="", device=device):
        source = f"""
            import halcyte;
            {declarations}
            struct Args {{ {fields} }}
            [shader("compute"), numthreads(8, 1, 1)]
            void main(uint3 id: SV_DispatchThreadID, uniform Args args) {{ let i = id.x; {body} }}
        """
        return device.compile_shader(f"test{next(serials)}.slang", source).kernel()

    return make


@pytest.fixture(scope="session")
def keep_busy(device, kernel):
    """Queues work that takes the GPU about so many seconds."""
    churn = kernel(
        "SpanMut<uint> s;", "var v = args.s[i]; for (uint k = 0; k < 30000; k++) v = v * v + k; args.s[i] = v;"
    )
    state = device.zeros(8, "u4")

    def run(calls):
        with device.encoder() as encoder:
            for _ in range(calls):
                encoder.dispatch(churn, s=state, threads=8)

    def seconds_for(calls):
        start = time.perf_counter()
        run(calls)
        device.wait()
        return (time.perf_counter() - start) / calls

    each = min(seconds_for(50) for _ in range(4))
    return lambda seconds: run(int(seconds / each) + 1)

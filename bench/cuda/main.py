"""The contender `cuda`: NVIDIA's own libraries. It talks to the driver as `harness/src/serve.rs` describes."""

import importlib
import sys
import time

from contract import Run, Unavailable, adapter

# Each module has `prepare(workload: str, quick: bool) -> Run`, and is imported only for its own workloads.
MODULES = {
    "reduce": "primitives",
    "scan": "primitives",
    "select": "primitives",
    "histogram": "primitives",
    "sort": "primitives",
    "gemm_f32": "gemm",
    "gemm_f16": "gemm",
    "gpt2": "gpt2",
}

# Seconds, as in the harness.
TURN = 0.025


def frames(run: Run, seconds: float) -> list[tuple[str, float, str]]:
    start, samples = time.perf_counter(), run.frame()
    while time.perf_counter() - start < seconds:
        samples += run.frame()
    return samples


def prepare(workload: str) -> Run:
    try:
        module = importlib.import_module(MODULES[workload])
    except ModuleNotFoundError as error:
        raise Unavailable(error) from error
    run: Run = module.prepare(workload, "--quick" in sys.argv)
    run.frame()
    return run


def main() -> None:
    try:
        print(f"adapter {adapter()}\nok cuda", flush=True)
    except OSError as error:
        print(f"cuda is left out: {error}\nok", flush=True)
        return
    runs: dict[str, Run] = {}
    for line in sys.stdin:
        command, _, workload = line.split()
        answer = "ok"
        if command == "prepare":
            try:
                runs[workload] = prepare(workload)
            except Unavailable as error:
                answer = f"cuda is left out of {workload}: {error}\nnone"
        elif command == "turn":
            # Another process has just had the caches and the GPU.
            frames(runs[workload], TURN / 5)
            for metric, value, unit in frames(runs[workload], TURN):
                print(f"sample {metric} {value} {unit}")
        elif command == "check":
            runs.pop(workload).check()
        else:
            raise ValueError(f"`{line.strip()}` is not a command")
        print(answer, flush=True)


if __name__ == "__main__":
    main()

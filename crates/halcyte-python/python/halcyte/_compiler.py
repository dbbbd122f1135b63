"""Finds the shader compiler, and starts the processes that it runs in."""

import importlib.util
import os
import sys

from . import _native

# It loads the native module alone, since the package would import NumPy.
_WORKER = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("_native", sys.argv[1])
spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
module.run_worker()
"""


def slang_dir() -> str | None:
    """The folder of the `slangpy` package, unless the user names another. None of that package's code is run."""
    spec = None if os.environ.get("HALCYTE_SLANG") else importlib.util.find_spec("slangpy")
    return os.path.dirname(spec.origin) if spec and spec.origin else None


def worker_command() -> list[str]:
    """The command line of a worker. A frozen program has no interpreter to start, and compiles on a thread."""
    if not sys.executable or getattr(sys, "frozen", False):
        return []
    return [sys.executable, "-S", "-P", "-c", _WORKER, os.path.abspath(_native.__file__)]

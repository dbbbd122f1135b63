"""Installs conda-forge's packages: conda.py PREFIX PACKAGE..."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, packages: list[str]) -> None:
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, target_prefix=prefix, show_progress=False)


asyncio.run(install(sys.argv[1], sys.argv[2:]))
# The client's threads may still be calling into Python, which then sometimes crashes while it shuts down.
os._exit(0)

"""Usage: conda_install.py PREFIX SPEC...  Runs in the environment that has py-rattler."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
    # rattler's threads can crash the interpreter while it shuts down, which would look like a failed install.
    os._exit(0)

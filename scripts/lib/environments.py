"""Folders under .tools/envs, each filled from PyPI or conda-forge."""

from __future__ import annotations

import os
import shutil
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from .shell import ROOT, run, say

TOOLS = (ROOT / ".tools").resolve()

RETRY = "Check the network and the free disk space, then run scripts/tools again."


@dataclass(frozen=True)
class Environment(ABC):
    name: str
    packages: tuple[str, ...]

    @property
    def prefix(self) -> Path:
        return TOOLS / "envs" / self.name

    def program(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def is_installed(self) -> bool:
        return self._receipt.is_file() and self._receipt.read_text() == self._receipt_text

    def ensure(self) -> None:
        if self.is_installed():
            return
        say(f"Installing {' '.join(self.packages)}")
        self._receipt.unlink(missing_ok=True)
        if self.prefix.exists():
            shutil.rmtree(self.prefix)
        self.prefix.parent.mkdir(parents=True, exist_ok=True)
        self._install()
        # Written last, so that an interrupted install starts over.
        self._receipt.write_text(self._receipt_text)

    @abstractmethod
    def _install(self) -> None: ...

    @property
    def _receipt(self) -> Path:
        return self.prefix / ".installed"

    @property
    def _receipt_text(self) -> str:
        # Installed files embed their prefix, so a moved checkout needs a new install, as a new pin does.
        return "\n".join([str(self.prefix), *self.packages])


class Conda(Environment):
    def _install(self) -> None:
        RATTLER.ensure()
        installer = Path(__file__).with_name("conda_install.py")
        env = {**os.environ, "RATTLER_CACHE_DIR": str(TOOLS / "cache")}
        run(RATTLER.program("python"), "-I", installer, self.prefix, *self.packages, advice=RETRY, env=env)


@dataclass(frozen=True)
class Venv(Environment):
    needs_python: tuple[int, int] = (3, 10)

    def is_installed(self) -> bool:
        # The link to the interpreter dangles once the system's Python is removed or upgraded.
        return super().is_installed() and self.program("python").exists()

    def _install(self) -> None:
        base = Path(sys.executable)
        if sys.version_info < self.needs_python:
            NEWER_PYTHON.ensure()
            base = NEWER_PYTHON.program("python")
        run(base, "-m", "venv", self.prefix, advice="On Debian or Ubuntu, install the package python3-venv.")
        pip = (self.program("python"), "-I", "-m", "pip", "--disable-pip-version-check")
        run(*pip, "install", "--quiet", "--no-compile", *self.packages, advice=RETRY)


# The last release that runs on Python 3.9.
RATTLER = Venv("rattler", ("py-rattler==0.25.0",), needs_python=(3, 9))
NEWER_PYTHON = Conda("python", ("python=3.12",))

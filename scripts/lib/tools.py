"""The programs that tests and linters need, and their fixed entry points in .tools."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from .environments import RATTLER, TOOLS, Conda, Environment, Venv
from .project import PUBLIC_REGISTRIES
from .shell import ScriptError

if sys.platform != "win32":
    import fcntl

BIN = TOOLS / "bin"
MIRROR = TOOLS / "mirror"

ASYNCSSH = "asyncssh==2.24.1"

TERRAFORM = Conda("terraform", ("terraform==1.15.5",))
TOFU = Conda("tofu", ("opentofu==1.11.5",))
TERRAGRUNT = Conda("terragrunt", ("terragrunt==1.0.6",))
PROVIDERS = Conda("providers", ("terraform-provider-aws==6.46.0", "terraform-provider-null==3.3.0"))
GPG = Conda("gpg", ("gnupg==2.5.18",))
MOTO = Venv("moto", ("moto[server]==5.2.7", ASYNCSSH))
RUFF = Venv("ruff", ("ruff==0.17.8",))
# mypy reads the types of the libraries that our Python imports.
MYPY = Venv("mypy", ("mypy==2.5.0", ASYNCSSH, *RATTLER.packages))
SHELLCHECK = Conda("shellcheck", ("shellcheck==0.11.0",))
ACTIONLINT = Conda("actionlint", ("actionlint==1.7.12",))

GROUPS = {
    "test": ["terraform", "tofu", "terragrunt", "moto", "providers", "gpg"],
    "lint": ["ruff", "mypy", "shellcheck", "actionlint"],
}


def ensure(names: Iterable[str]) -> None:
    """Installs whatever is missing of these tools or groups. Concurrent runs take turns."""
    BIN.mkdir(parents=True, exist_ok=True)
    with (TOOLS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name in names:
            for tool in GROUPS.get(name, [name]):
                INSTALLERS[tool]()


def cli(name: str) -> Path:
    """`terraform` or `tofu`. On Windows, nothing is installed for you."""
    if sys.platform != "win32":
        ensure([name])
        return BIN / name
    found = shutil.which(name)
    if not found:
        raise ScriptError(f"{name} is not on PATH. Install it, and try again.")
    return Path(found)


def _install(environment: Environment) -> None:
    environment.ensure()
    _link(environment.program(environment.name))


def _reuse_or_install(environment: Environment, banner: str, at_least: tuple[int, int]) -> None:
    if not environment.is_installed():
        for folder in os.get_exec_path():
            program = Path(folder).absolute() / environment.name
            is_ours = TOOLS in program.parent.resolve().parents
            if not is_ours and _version(program, banner) >= at_least:
                _link(program)
                return
    _install(environment)


def _version(program: Path, banner: str) -> tuple[int, int]:
    """(0, 0) unless the program works with no environment, as tests run it. A shim may not."""
    try:
        output = subprocess.check_output(
            [program, "--version"],
            env={"CHECKPOINT_DISABLE": "1", "PATH": ""},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=30,
        )
    except (OSError, subprocess.SubprocessError):
        return (0, 0)
    found = re.match(banner + r"(\d+)\.(\d+)", output.decode(errors="replace"))
    return (int(found[1]), int(found[2])) if found else (0, 0)


def _install_moto() -> None:
    MOTO.ensure()
    _link(MOTO.program("moto_server"))
    # Started through a link, Python would not find its virtual environment.
    draft = _draft()
    draft.write_text(f'#!/bin/sh\nexec {shlex.quote(str(MOTO.program("python")))} "$@"\n')
    draft.chmod(0o755)
    draft.replace(BIN / "python")


def _install_mirror() -> None:
    """An address without a host means a different registry to each CLI, so the mirror holds both."""
    PROVIDERS.ensure()
    [source] = (PROVIDERS.prefix / "plugins").iterdir()
    wanted = {
        MIRROR / host / executable.relative_to(source): executable
        for host in PUBLIC_REGISTRIES
        for executable in source.glob("*/*/*/*/terraform-provider-*")
    }
    present = set(MIRROR.glob("*/*/*/*/*/terraform-provider-*"))
    if present == set(wanted) and all(link.samefile(executable) for link, executable in wanted.items()):
        return
    shutil.rmtree(MIRROR, ignore_errors=True)
    for link, executable in wanted.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        os.link(executable, link)


def _link(program: Path) -> None:
    draft = _draft()
    draft.symlink_to(program)
    draft.replace(BIN / program.name)


def _draft() -> Path:
    """Entry points are renamed into place, since tests may be using them."""
    draft = TOOLS / "draft"
    draft.unlink(missing_ok=True)
    return draft


INSTALLERS: dict[str, Callable[[], None]] = {
    "terraform": lambda: _reuse_or_install(TERRAFORM, r"Terraform v", at_least=(1, 14)),
    "tofu": lambda: _reuse_or_install(TOFU, r"OpenTofu v", at_least=(1, 11)),
    "terragrunt": lambda: _install(TERRAGRUNT),
    "gpg": lambda: _reuse_or_install(GPG, r"gpg \(GnuPG[^)]*\) ", at_least=(2, 2)),
    "moto": _install_moto,
    "providers": _install_mirror,
    "ruff": lambda: _install(RUFF),
    "mypy": lambda: _install(MYPY),
    "shellcheck": lambda: _install(SHELLCHECK),
    "actionlint": lambda: _install(ACTIONLINT),
}

"""The builds that the scripts need."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from .binary import Binary
from .project import CRATE
from .shell import ROOT, run, say

INSTALL_RUST = "Install the Rust version that Cargo.toml names, and a C compiler."


def build_release(target: str | None = None) -> Binary:
    """Builds the binary that ships. Cargo's own settings apply, CARGO_TARGET_DIR among them."""
    target = target or _target()
    say(f"Building for {target}")
    binary = Binary.inspect(_executables([*_release_command(target), "--package", CRATE])[CRATE])
    binary.require_portable()
    return binary


def build_idle_provider() -> Path:
    """With the settings of the release, whose compiled crates it shares."""
    return _executables([*_release_command(_target()), "--package", "idle-provider", "--examples"])[
        "idle-provider"
    ]


def _release_command(target: str) -> list[str]:
    # Naming the target keeps the flag below away from build scripts and macros, which cannot be static.
    command = ["cargo", "build", "--release", "--locked", "--target", target]
    if "-apple-" not in target:
        command += ["--config", f"target.{target}.rustflags=['-Ctarget-feature=+crt-static']"]
    return command


def build_dev() -> tuple[Path, Path]:
    """The provider and the AWS stand-in. `--examples` turns on the tests' features, for one shared build."""
    built = _executables(["cargo", "build", "--workspace", "--locked", "--bins", "--examples"])
    return built[CRATE], built["aws-standin"]


def build_stand_in() -> Path:
    """Alone, it builds without the AWS SDK."""
    return _executables(["cargo", "build", "--locked", "--package", "aws-standin", "--examples"])[
        "aws-standin"
    ]


def _executables(command: list[str]) -> dict[str, Path]:
    output = run(
        *command, "--message-format=json-render-diagnostics", advice="See Cargo's message above.", cwd=ROOT
    )
    messages = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return {each["target"]["name"]: Path(each["executable"]) for each in messages if each.get("executable")}


def _target() -> str:
    """On Linux, musl if its Rust target and its C compiler are there. Otherwise the host's own."""
    host = _rustc("--print", "host-tuple")
    if host.endswith("-linux-gnu") and shutil.which("musl-gcc"):
        musl = host.removesuffix("gnu") + "musl"
        if Path(_rustc("--print", "target-libdir", "--target", musl)).is_dir():
            return musl
    return host


def _rustc(*arguments: str) -> str:
    return run("rustc", *arguments, advice=INSTALL_RUST, cwd=ROOT).strip()

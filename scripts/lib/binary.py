"""What an executable's header says: its platform, and whether it needs a dynamic loader."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from pathlib import Path

from .shell import ScriptError

ELF_MACHINES = {0x3E: "amd64", 0xB7: "arm64"}
MACH_O_MACHINES = {0x01000007: "amd64", 0x0100000C: "arm64"}
PE_MACHINES = {0x8664: "amd64", 0xAA64: "arm64"}
PT_INTERP = 3


@dataclass(frozen=True)
class Binary:
    """`os` and `arch` are Go's names, which the registries use."""

    path: Path
    os: str
    arch: str
    needs_linux_loader: bool = False

    @staticmethod
    def inspect(path: Path) -> Binary:
        with path.open("rb") as file:
            head = file.read(64 * 1024)
        try:
            if head.startswith(b"\x7fELF\x02\x01"):
                machine, table, entry_size, entries = struct.unpack_from("<18xH12xQ14xHH", head)
                segments = [_u32(head, table + index * entry_size) for index in range(entries)]
                return Binary(path, "linux", ELF_MACHINES[machine], PT_INTERP in segments)
            if head.startswith(b"\xcf\xfa\xed\xfe"):
                return Binary(path, "darwin", MACH_O_MACHINES[_u32(head, 4)])
            if head.startswith(b"MZ"):
                [machine] = struct.unpack_from("<4xH", head, _u32(head, 0x3C))
                return Binary(path, "windows", PE_MACHINES[machine])
        except (KeyError, OverflowError, struct.error):
            pass
        raise ScriptError(f"{path} is not an amd64 or arm64 executable for Linux, macOS or Windows.")

    @property
    def platform(self) -> str:
        return f"{self.os}_{self.arch}"

    def require_portable(self) -> None:
        if self.needs_linux_loader:
            raise ScriptError(
                f"{self.path} is dynamically linked, so it would not start in the CLIs' Alpine images. "
                "Build it with scripts/build-release, with RUSTFLAGS unset."
            )


def _u32(data: bytes, offset: int) -> int:
    return int(struct.unpack_from("<I", data, offset)[0])

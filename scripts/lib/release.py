"""The files of a release, named as the Terraform and OpenTofu registries expect."""

from __future__ import annotations

import hashlib
import shutil
import stat
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .binary import Binary
from .project import CRATE, VERSION
from .shell import ROOT, ScriptError
from .signing import Key

MANIFEST = ROOT / "terraform-registry-manifest.json"


@dataclass(frozen=True)
class Release:
    folder: Path
    binaries: Sequence[Binary]

    def archive(self, binary: Binary) -> Path:
        return self._asset(f"{binary.platform}.zip")

    @property
    def manifest(self) -> Path:
        return self._asset("manifest.json")

    @property
    def sums(self) -> Path:
        return self._asset("SHA256SUMS")

    @property
    def signature(self) -> Path:
        return self._asset("SHA256SUMS.sig")

    @property
    def summed(self) -> list[Path]:
        return sorted([self.manifest, *map(self.archive, self.binaries)])

    def write(self, key: Key | None, compression: int) -> None:
        platforms = [binary.platform for binary in self.binaries]
        for platform in platforms:
            if platforms.count(platform) > 1:
                raise ScriptError(f"more than one binary is for {platform}. Give one for each platform.")
        self._remove_earlier_release()
        for binary in self.binaries:
            _write_archive(self.archive(binary), binary, compression)
        shutil.copyfile(MANIFEST, self.manifest)
        self.sums.write_bytes(sha256sums({file.name: sha256(file) for file in self.summed}))
        if key:
            key.sign(self.sums, self.signature)

    def _asset(self, suffix: str) -> Path:
        return self.folder / f"{CRATE}_{VERSION}_{suffix}"

    def _remove_earlier_release(self) -> None:
        """A leftover signature or zip would be uploaded with the new files."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for ending in (".zip", "_manifest.json", "_SHA256SUMS", "_SHA256SUMS.sig"):
            for file in self.folder.glob(f"{CRATE}_*{ending}"):
                file.unlink()


def contents(binary: Binary) -> dict[str, Path]:
    """What the binary's zip holds, by name."""
    return {
        "LICENSE": ROOT / "LICENSE",
        f"{CRATE}_v{VERSION}{'.exe' if binary.os == 'windows' else ''}": binary.path,
    }


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def sha256sums(hashes: dict[str, str]) -> bytes:
    """The format of `sha256sum`, sorted by name."""
    return "".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes)).encode()


def _write_archive(path: Path, binary: Binary, compression: int) -> None:
    """No date, owner or mode comes from the machine, so the same binary gives the same zip."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, source in contents(binary).items():
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system = 3  # Unix, without which readers ignore the mode.
            entry.external_attr = (stat.S_IFREG | (0o755 if source == binary.path else 0o644)) << 16
            archive.writestr(entry, source.read_bytes(), zipfile.ZIP_DEFLATED, compression)

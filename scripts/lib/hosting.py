"""A release laid out for a plain web server. Versions that are already there stay."""

from __future__ import annotations

import base64
import filecmp
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .binary import Binary
from .project import TYPE, VERSION, Address
from .release import Release, contents, sha256, sha256sums
from .shell import ScriptError
from .signing import Key

SERVICE = "v1/providers"


def add_to_registry(root: Path, release: Release, address: Address, key: Key) -> None:
    provider = root / SERVICE / address.namespace / TYPE
    _publish(provider / VERSION, [*release.summed, release.sums])
    # Signatures carry their time, so they differ on every run. No lock file pins them.
    _replace(provider / VERSION / release.signature.name, release.signature.read_bytes())
    protocols = _read(release.manifest)["metadata"]["protocol_versions"]
    signing_keys = {"gpg_public_keys": [{"key_id": key.id, "ascii_armor": key.public_armor()}]}
    for binary in release.binaries:
        archive = release.archive(binary)
        download = {
            "protocols": protocols,
            "os": binary.os,
            "arch": binary.arch,
            "filename": archive.name,
            "shasum": sha256(archive),
            # Relative, so that the tree works under any host.
            "download_url": f"../../{archive.name}",
            "shasums_url": f"../../{release.sums.name}",
            "shasums_signature_url": f"../../{release.signature.name}",
            "signing_keys": signing_keys,
        }
        _write(provider / VERSION / "download" / binary.os / binary.arch, download)

    platforms = [{"os": binary.os, "arch": binary.arch} for binary in release.binaries]
    versions = {entry["version"]: entry for entry in _read(provider / "versions").get("versions", [])}
    versions[VERSION] = {"version": VERSION, "protocols": protocols, "platforms": platforms}
    _write(provider / "versions", {"versions": list(versions.values())})

    discovery = root / ".well-known" / "terraform.json"
    _write(discovery, {"providers.v1": f"/{SERVICE}/", **_read(discovery)})
    # Without it, GitHub Pages leaves out folders whose names start with a dot.
    _replace(root / ".nojekyll", b"")


def add_to_mirror(root: Path, release: Release, address: Address) -> None:
    """One tree is both mirrors: `filesystem_mirror` reads the zips' names, `network_mirror` the JSON."""
    provider = root / str(address)
    _publish(provider, [release.archive(binary) for binary in release.binaries])
    archives = {
        binary.platform: {"url": release.archive(binary).name, "hashes": [_content_hash(binary)]}
        for binary in release.binaries
    }
    _extend(provider / f"{VERSION}.json", "archives", archives)
    _extend(provider / "index.json", "versions", {VERSION: {}})


def _content_hash(binary: Binary) -> str:
    """The `h1:` hash of lock files, which covers the unpacked files."""
    listing = sha256sums({name: sha256(source) for name, source in contents(binary).items()})
    return "h1:" + base64.b64encode(hashlib.sha256(listing).digest()).decode()


def _publish(folder: Path, files: Sequence[Path]) -> None:
    for file in files:
        published = folder / file.name
        if published.exists() and not filecmp.cmp(file, published, shallow=False):
            raise ScriptError(
                f"{published} is already there with other contents, and lock files pin a release's hashes. "
                "Raise the version in Cargo.toml, or remove this version's files if nobody has installed it."
            )
    for file in files:
        _replace(folder / file.name, file.read_bytes())


def _extend(file: Path, field: str, entries: dict[str, Any]) -> None:
    _write(file, {field: {**_read(file).get(field, {}), **entries}})


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (TypeError, ValueError) as error:
        raise ScriptError(f"{file} is not a JSON object ({error}). Restore it or remove it.") from error


def _write(file: Path, document: dict[str, Any]) -> None:
    _replace(file, (json.dumps(document, indent=2) + "\n").encode())


def _replace(file: Path, data: bytes) -> None:
    """A web server may be reading the tree, so it must never see half a file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.draft")
    draft.write_bytes(data)
    draft.replace(file)

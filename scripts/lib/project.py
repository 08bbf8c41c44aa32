"""The provider's names and version, read from where the Rust code gets them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .shell import ROOT, ScriptError

PUBLIC_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")


def _read(file: str, pattern: str) -> str:
    found = re.search(pattern, (ROOT / file).read_text(encoding="utf-8"), re.MULTILINE)
    if not found:
        raise ScriptError(f"{file} has no line that matches {pattern}")
    return found[1]


CRATE = _read("Cargo.toml", r'^name = "(.+)"')
VERSION = _read("Cargo.toml", r'^version = "(.+)"')
TYPE = CRATE.removeprefix("terraform-provider-")


@dataclass(frozen=True)
class Address:
    """The `source` by which configurations name the provider."""

    host: str
    namespace: str

    @staticmethod
    def default() -> Address:
        return Address.parse(_read("src/lib.rs", r'^pub const ADDRESS: &str = "(.+)"'))

    @staticmethod
    def parse(text: str) -> Address:
        label = r"[a-z0-9]+(?:-+[a-z0-9]+)*"
        found = re.fullmatch(
            rf"({label}(?:\.{label})+(?::\d+)?)/([a-z0-9]+(?:-[a-z0-9]+)*)/{TYPE}", text.lower()
        )
        if not found:
            raise ScriptError(
                f"{text!r} is not a source address. Write it as terraform.example.com/team/{TYPE}."
            )
        if found[1].partition(":")[0] in PUBLIC_REGISTRIES:
            raise ScriptError(
                f"{text} is a public registry's address: a machine without your mirror would install "
                "whatever someone else publishes there. Use a host that you control."
            )
        return Address(found[1], found[2])

    def __str__(self) -> str:
        return f"{self.host}/{self.namespace}/{TYPE}"

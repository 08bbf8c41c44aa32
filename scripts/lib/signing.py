"""Signing with a key in the user's GnuPG keyring."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .environments import TOOLS
from .shell import ScriptError, run

RSA_AND_DSA = {"1", "3", "17"}
MAKE_A_KEY = "Make one with: gpg --quick-generate-key 'NAME <EMAIL>' rsa4096 sign never"

# Fields of `gpg --with-colons`.
KIND, ALGORITHM, KEY_ID, CAPABILITIES = 0, 3, 4, 11


@dataclass(frozen=True)
class Key:
    id: str

    @staticmethod
    def find(name: str) -> Key:
        """The one secret key that `name` selects, if the registries would take it."""
        listing = _gpg(
            "--with-colons",
            "--list-secret-keys",
            "--",
            name,
            advice=f"Name a secret key in your keyring. {MAKE_A_KEY}",
        )
        records = [line.split(":") for line in listing.splitlines()]
        primaries = [record for record in records if record[KIND] == "sec"]
        if len(primaries) != 1:
            raise ScriptError(f"{name!r} matches {len(primaries)} secret keys. Give one key's fingerprint.")
        [primary] = primaries
        if "S" not in primary[CAPABILITIES]:
            raise ScriptError(f"key {primary[KEY_ID]} is expired, revoked or not for signing. {MAKE_A_KEY}")
        subkeys = [record for record in records if record[KIND] == "ssb" and "s" in record[CAPABILITIES]]
        for key in (primary, *subkeys):
            if key[ALGORITHM] not in RSA_AND_DSA:
                raise ScriptError(
                    f"the Terraform registry takes only RSA and DSA keys, and {key[KEY_ID]} is neither. "
                    + MAKE_A_KEY
                )
        return Key(primary[KEY_ID])

    def public_armor(self) -> str:
        return _gpg("--armor", "--export", self.id, advice="Check your keyring.")

    def sign(self, file: Path, signature: Path) -> None:
        """Writes a detached, binary signature, whatever gpg.conf prefers."""
        passphrase = os.environ.get("GPG_PASSPHRASE", "")
        unlock = ("--pinentry-mode", "loopback", "--passphrase-fd", "0") if passphrase else ()
        form = ("--detach-sign", "--no-armor", "--no-textmode", "--digest-algo", "SHA256")
        advice = "If the key has a passphrase, put it in GPG_PASSPHRASE."
        _gpg(
            *unlock,
            *form,
            "--local-user",
            self.id,
            "--output",
            signature,
            file,
            advice=advice,
            stdin=passphrase,
        )


def _gpg(*arguments: str | Path, advice: str, stdin: str = "") -> str:
    program = shutil.which("gpg") or shutil.which("gpg", path=TOOLS / "bin")
    if not program:
        raise ScriptError("signing needs GnuPG. Install it, or run `scripts/tools gpg`.")
    return run(program, "--batch", "--quiet", *arguments, advice=advice, stdin=stdin)

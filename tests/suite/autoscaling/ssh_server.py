"""Plays the instances of a group: takes files over SSH on their loopback addresses.

Usage: ssh_server.py FOLDER BASTION ADDRESS...

Writes the one key that it accepts to FOLDER/key, prints its port, and serves until it is ended.
What is sent to an address lands under FOLDER/ADDRESS. It runs no commands.
The bastion forwards to those addresses alone, and leaves a file FOLDER/ADDRESS/forwarded when it does.
"""

from __future__ import annotations

import asyncio
import ipaddress
import shlex
import sys
from functools import partial
from pathlib import Path

import asyncssh

ACCEPTED = b"\0"


async def receive_file(disk: Path, process: asyncssh.SSHServerProcess[bytes]) -> None:
    """Plays `scp -t`. asyncssh's own does not answer to `'scp'`, which is how the CLIs write it."""
    program, flags, directory = shlex.split(process.command or "")
    if (program, flags) != ("scp", "-vt"):
        raise ValueError(f"unexpected command: {process.command}")
    process.stdout.write(ACCEPTED)
    _mode, size, name = (await process.stdin.readline()).decode().split()
    process.stdout.write(ACCEPTED)
    content = await process.stdin.readexactly(int(size) + len(ACCEPTED))
    (disk / directory.lstrip("/") / name).write_bytes(content.removesuffix(ACCEPTED))
    process.stdout.write(ACCEPTED)
    await process.stdin.read()
    process.exit(0)


class Bastion(asyncssh.SSHServer):
    def __init__(self, folder: Path, addresses: list[str]) -> None:
        self.folder = folder
        self.addresses = addresses

    def connection_requested(self, dest_host: str, dest_port: int, orig_host: str, orig_port: int) -> bool:
        if dest_host not in self.addresses:
            return False
        (self.folder / dest_host / "forwarded").touch()
        return True


async def serve(folder: Path, bastion: str, addresses: list[str]) -> None:
    host_key, client_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    client_key.write_private_key(folder / "key")

    port = 0
    for address in [*addresses, bastion]:
        if not ipaddress.ip_address(address).is_loopback:
            sys.exit(f"{address} is not a loopback address")
        (folder / address / "tmp").mkdir(parents=True)
        listener = await asyncssh.listen(
            address,
            port,
            server_factory=partial(Bastion, folder, addresses) if address == bastion else None,
            server_host_keys=[host_key],
            authorized_client_keys=asyncssh.import_authorized_keys(client_key.export_public_key().decode()),
            process_factory=partial(receive_file, folder / address),
            encoding=None,
            gss_host=None,
        )
        port = listener.get_port()
    print(port, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))

"""A real CLI in a temporary folder, and the AWS stand-in on loopback for it to talk to."""

from __future__ import annotations

import http.client
import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from .project import VERSION
from .shell import ScriptError

WINDOWS = os.name == "nt"


class Target(Protocol):
    @property
    def environment(self) -> dict[str, str]:
        """The variables that lead a client to this AWS."""


@dataclass(frozen=True)
class StandIn:
    url: str
    refusing_proxy: str

    @property
    def environment(self) -> dict[str, str]:
        """Nothing of the user's environment is in it, so no real account can be reached."""
        return {
            "PATH": os.defpath,
            "AWS_ENDPOINT_URL": self.url,
            "HTTPS_PROXY": self.refusing_proxy,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "AKIASTANDIN",
            "AWS_SECRET_ACCESS_KEY": "stand-in",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def control(self, route: str, **arguments: object) -> dict[str, Any]:
        """Acts on AWS as an outsider would. http.client is used because it heeds no proxy setting."""
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection:
            connection.request("POST", f"/_standin/{route}", json.dumps(arguments))
            response = connection.getresponse()
            reply: dict[str, Any] = json.load(response)
        if response.status != http.client.OK:
            raise ScriptError(f"the stand-in refused {route}: {reply['error']}")
        return reply


class _Refusal(BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        self.send_error(http.client.FORBIDDEN, "Nothing leaves this machine")


@contextmanager
def _refusing_proxy() -> Iterator[str]:
    """A proxy that refuses, and says so on stderr. hashicorp/aws can ignore AWS_ENDPOINT_URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Refusal) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


@contextmanager
def serve(program: Path) -> Iterator[StandIn]:
    """The server ends when its standard input closes, so it cannot outlive this script."""
    with (
        _refusing_proxy() as refusing_proxy,
        subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
    ):
        url = server.stdout.readline().strip() if server.stdout else ""
        if not url.startswith("http://127."):
            raise ScriptError("the AWS stand-in did not start. See its message above.")
        yield StandIn(url, refusing_proxy)


@dataclass(frozen=True)
class Result:
    status: int
    output: str
    seconds: float


class Workspace:
    """A configuration's folder. Providers come from its own mirror only."""

    def __init__(self, cli: Path, folder: Path, aws: Target) -> None:
        self.cli = cli
        self.folder = folder
        self.mirror = folder / ".mirror"
        self.mirror.mkdir(parents=True)
        settings = folder / ".cli.tfrc"
        settings.write_text(
            f"provider_installation {{\n filesystem_mirror {{ path = {json.dumps(str(self.mirror))} }}\n}}\n"
        )
        self.environment = {
            "HOME": str(folder),
            **aws.environment,
            "TF_CLI_CONFIG_FILE": str(settings),
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            "CHECKPOINT_DISABLE": "1",
        }
        if WINDOWS:
            # Without SYSTEMROOT, no socket opens.
            self.environment["SYSTEMROOT"] = os.environ["SYSTEMROOT"]
            self.environment |= dict.fromkeys(("USERPROFILE", "APPDATA", "TMP"), str(folder))

    def offer(self, address: str, program: Path, version: str = VERSION) -> None:
        """Puts a provider in the mirror."""
        platform = json.loads(self.run("version", "-json").output)["platform"]
        folder = self.mirror / address / version / platform
        folder.mkdir(parents=True)
        name = f"terraform-provider-{address.rsplit('/', 1)[-1]}_v{version}"
        if WINDOWS:
            shutil.copy(program, folder / f"{name}.exe")
        else:
            (folder / name).symlink_to(program.resolve())

    def run(self, command: str, *arguments: str, accept: tuple[int, ...] = (0,)) -> Result:
        started = time.perf_counter()
        done = subprocess.run(
            [self.cli, *command.split(), "-no-color", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode not in accept:
            raise ScriptError(
                f"`{self.cli.name} {command}` ended with status {done.returncode}:\n{done.stdout}"
            )
        return Result(done.returncode, done.stdout, time.perf_counter() - started)

    def apply(self) -> Result:
        return self.run("apply", "-auto-approve")

    def plan_nothing(self, *options: str) -> Result:
        """Fails unless the plan is empty."""
        return self.run("plan", "-detailed-exitcode", *options)

    def outputs(self) -> dict[str, Any]:
        return {
            name: output["value"] for name, output in json.loads(self.run("output", "-json").output).items()
        }

    @property
    def state_file(self) -> Path:
        return self.folder / "terraform.tfstate"

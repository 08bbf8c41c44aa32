"""The examples, rewritten so that they can be applied in any account and touch nothing that is there."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..project import Address
from ..sandbox import Workspace
from ..shell import ROOT, ScriptError
from .account import TAG, Account
from .fixtures import Fixtures

EXAMPLES = ROOT / "examples"
KEY_TYPES = r"hardened_kms_(?:\w+_)?key"
# The arguments by which a resource names what it makes or writes to.
TARGETS = re.compile(r"name|name_prefix|path|(target_)?key_id|primary_key_arn|secret_(id|arn)")


@dataclass(frozen=True)
class Bench:
    """What a check works with."""

    aws: Account
    fixtures: Fixtures
    cli: Path
    provider: Path
    scratch: Path

    def workspace(self, name: str, examples: dict[str, str]) -> Workspace:
        """`examples` has the folder under examples/ of each module. It has been through `init`."""
        workspace = Workspace(self.cli, self.scratch / name, self.aws)
        workspace.offer(str(Address.default()), self.provider)
        required = {"terraform": {"required_providers": {"hardened": {"source": str(Address.default())}}}}
        modules = {module: {"source": f"./{module}"} for module in examples}
        for module, example in examples.items():
            folder = workspace.folder / module
            shutil.copytree(EXAMPLES / example, folder, ignore=shutil.ignore_patterns(".*", "*.tfstate*"))
            texts = {file: file.read_text(encoding="utf-8") for file in folder.glob("*.tf")}
            for file, text in texts.items():
                file.write_text(self._rewrite(text, module), encoding="utf-8")
            if not any("required_providers" in text for text in texts.values()):
                write(folder / "versions.tf.json", required)
            if any("password.encrypted" in text for text in texts.values()):
                (folder / "password.encrypted").write_text(self.fixtures.ciphertext)
            if any('variable "key_material"' in text for text in texts.values()):
                modules[module]["key_material"] = base64.b64encode(os.urandom(32)).decode()
        outputs = {module: {"value": f"${{module.{module}}}", "sensitive": True} for module in examples}
        write(
            workspace.folder / "main.tf.json",
            {**required, "module": modules or None, "output": outputs or None},
        )
        self.configure(workspace, {})
        workspace.run("init")
        return workspace

    def configure(self, workspace: Workspace, more_tags: dict[str, str]) -> None:
        block = {
            "region": self.aws.regions[0],
            "allowed_account_ids": [self.aws.id],
            "default_tags": {"tags": {TAG: self.aws.prefix, **more_tags}},
        }
        write(workspace.folder / "provider.tf.json", {"provider": {"hardened": block}})

    def plan_to_create(self, workspace: Workspace) -> str:
        """Saves a plan and gives its file, unless it could write to anything that is not the run's."""
        workspace.run("plan", "-out=create.tfplan")
        for change in json.loads(workspace.run("show", "-json", "create.tfplan").output).get(
            "resource_changes", []
        ):
            planned = change["change"]["after"] or {}
            if change["mode"] == "managed":
                for name in self._foreign(planned):
                    raise ScriptError(f"{change['address']} names {planned[name]!r}, which is not this run's")
            if change["type"] == "hardened_secretsmanager_secret" and planned.get("name"):
                self.aws.secret_names.add(planned["name"])
        return "create.tfplan"

    def note_keys(self) -> None:
        """Every state began empty, so the keys that it manages are the run's."""
        for state in self.scratch.glob("*/terraform.tfstate"):
            # A CLI that was killed may have left half a file.
            with suppress(ValueError):
                for resource in json.loads(state.read_text())["resources"]:
                    if resource["mode"] == "managed" and re.fullmatch(KEY_TYPES, resource["type"]):
                        arns = (instance["attributes"]["arn"] for instance in resource["instances"])
                        self.aws.key_arns.update(filter(None, arns))

    def _foreign(self, planned: dict[str, Any]) -> Iterator[str]:
        """What refers to another resource of the plan is unknown, and so is not among these values."""
        for name, value in planned.items():
            if (
                TARGETS.fullmatch(name)
                and value
                and not value.removeprefix("alias/").removeprefix("/").startswith(self.aws.prefix)
            ):
                yield name

    def _rewrite(self, text: str, module: str) -> str:
        aws, fixtures = self.aws, self.fixtures
        regions = dict(zip(("us-east-1", "eu-west-1"), aws.regions))
        text = re.sub("|".join(regions), lambda found: regions[found[0]], text)
        text = text.replace("111122223333", aws.id).replace("arn:aws:", f"arn:{aws.partition}:")
        text = re.sub(r'arn:[\w-]+:iam::[^:"]+:(role|user)/[^"]+', lambda _: fixtures.role, text)
        text = re.sub(r'arn:[\w-]+:lambda:[^"]+', lambda _: fixtures.function, text)
        text = re.sub(
            r"(autoscaling_group_name\s*=\s*)\S+", lambda found: f'{found[1]}"{fixtures.group}"', text
        )
        # Only a block's own arguments, which `fmt` indents by two. A `name` further in is a filter's.
        literal = rf'(?m)^(  (?:{TARGETS.pattern})\s*=\s*"(?:alias/|/)?)(?!\$)'
        text = re.sub(literal, lambda found: f"{found[1]}{aws.prefix}/{module}/", text)
        # The shortest wait that KMS allows.
        text = re.sub(r"(?m)^\s*deletion_window_in_days\s*=.*$", "", text)
        keys = rf'(resource "{KEY_TYPES}" "[^"]+" \{{)(\}})?'
        return re.sub(keys, lambda found: f"{found[1]}\ndeletion_window_in_days = 7\n{found[2] or ''}", text)


def write(file: Path, blocks: dict[str, Any]) -> None:
    file.write_text(json.dumps({name: body for name, body in blocks.items() if body}))

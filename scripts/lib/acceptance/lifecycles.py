"""Each type's reference example is created, refreshed, updated, imported and destroyed.

They are the modules of one configuration, so that they wait for AWS side by side.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ..project import Address
from ..sandbox import Workspace
from ..shell import ScriptError
from .cleanup import live_keys
from .configurations import EXAMPLES, Bench, write

FOLDERS = {
    "resource_schemas": "resources",
    "data_source_schemas": "data-sources",
    "ephemeral_resource_schemas": "ephemeral-resources",
}
# OpenTofu plans to open each ephemeral resource.
NO_CHANGE = {"noop", "open"}


def examples() -> list[str]:
    found = (file.parent for folder in FOLDERS.values() for file in (EXAMPLES / folder).glob("*/main.tf"))
    return sorted(f"{folder.parent.name}/{folder.name}" for folder in found)


class Lifecycles:
    def __init__(self, bench: Bench, chosen: list[str]) -> None:
        self.bench = bench
        self.modules = {example.replace("/", "-"): example for example in chosen}
        # By module. One that has failed is left out of the later steps.
        self.failures: dict[str, str] = {}

    def run(self) -> dict[str, str]:
        """What went wrong, by example."""
        workspace = self.bench.workspace("lifecycles", self.modules)
        self._require_an_example_of_each_type(workspace)
        self._command("create", workspace, "apply", self.bench.plan_to_create(workspace))
        self._expect("refresh", workspace, NO_CHANGE)
        self.bench.configure(workspace, {"stage": "updated"})
        self._step("update", workspace, "apply", "-auto-approve")
        self._expect("refresh after the update", workspace, NO_CHANGE)
        self._import(workspace)
        self._step("destroy", workspace, "destroy", "-auto-approve")
        if not self.failures:
            self._require_no_live_key()
        return {self.modules[module]: why for module, why in self.failures.items()}

    @staticmethod
    def _require_an_example_of_each_type(workspace: Workspace) -> None:
        schemas = json.loads(workspace.run("providers schema", "-json").output)["provider_schemas"]
        for member, folder in FOLDERS.items():
            for name in schemas[str(Address.default())].get(member, {}):
                example = f"{folder}/{name.partition('_')[2]}"
                if example not in examples():
                    raise ScriptError(f"{name} has no lifecycle to run. Add examples/{example}/main.tf.")

    def _import(self, workspace: Workspace) -> None:
        """A plan in an empty state is enough: it reads each object, and must not want another."""
        blocks = []
        for resource in json.loads(workspace.state_file.read_text())["resources"]:
            has_import = (
                EXAMPLES / "resources" / resource["type"].removeprefix("hardened_") / "import.sh"
            ).exists()
            if (
                resource["mode"] == "managed"
                and has_import
                and _module(resource["module"]) not in self.failures
            ):
                for instance in resource["instances"]:
                    index = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
                    address = f"{resource['module']}.{resource['type']}.{resource['name']}{index}"
                    blocks.append({"to": address, "id": self._import_id(instance["attributes"])})
        importer = self.bench.workspace("imports", self.modules)
        write(importer.folder / "imports.tf.json", {"import": blocks})
        self._expect(
            "import", importer, NO_CHANGE | {"import", "update"}, only={block["to"] for block in blocks}
        )

    def _import_id(self, attributes: dict[str, Any]) -> str:
        region = attributes["region"]
        return str(attributes["id"]) + ("" if region == self.bench.aws.regions[0] else f"@{region}")

    def _require_no_live_key(self) -> None:
        """But for those that the script has made itself."""
        aws = self.bench.aws
        left = aws.eventually(
            lambda: {key for region in aws.regions for key in live_keys(aws, region)} - aws.key_arns,
            lambda keys: not keys,
        )
        if left:
            raise ScriptError(f"destroy left these keys in use: {', '.join(left)}")

    def _expect(
        self, step: str, workspace: Workspace, actions: set[str], only: set[str] | None = None
    ) -> None:
        for message in self._step(step, workspace, "plan"):
            if message["type"] == "planned_change":
                address, action = message["change"]["resource"]["addr"], message["change"]["action"]
                if action not in actions and (only is None or address in only):
                    self.failures.setdefault(_module(address), f"{step}: the plan would {action} {address}")

    def _step(self, step: str, workspace: Workspace, *command: str) -> list[dict[str, Any]]:
        healthy = [f"-target=module.{module}" for module in self.modules if module not in self.failures]
        return (
            self._command(step, workspace, *command, *(healthy if self.failures else [])) if healthy else []
        )

    def _command(self, step: str, workspace: Workspace, verb: str, *arguments: str) -> list[dict[str, Any]]:
        result = workspace.run(verb, "-json", *arguments, accept=(0, 1))
        messages = [json.loads(line) for line in result.output.splitlines() if line.startswith("{")]
        errors = list(_errors(messages))
        if result.status and not (errors and all(module in self.modules for module, _ in errors)):
            raise ScriptError(f"{step}: " + ("\n".join(text for _, text in errors) or result.output))
        for module, text in errors:
            self.failures.setdefault(module, f"{step}: {text}")
        return messages


def _errors(messages: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    for message in messages:
        found = message.get("diagnostic", {})
        if found.get("severity") == "error":
            yield _module(found.get("address", "")), f"{found['summary']}\n{found['detail']}"


def _module(address: str) -> str:
    found = re.match(r"module\.([\w-]+)", address)
    return found[1] if found else ""

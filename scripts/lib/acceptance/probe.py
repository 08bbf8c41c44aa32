"""A probe asks AWS itself, without the provider, about something that its documentation leaves open."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .account import Account
from .fixtures import Fixtures


@dataclass(frozen=True)
class Lab:
    """Makes one probe's secrets, so that cleaning up will find them."""

    aws: Account
    fixtures: Fixtures
    name: str

    @property
    def path(self) -> str:
        return f"{self.aws.prefix}/{self.name}"

    def describe_key(self, arn: str) -> dict[str, Any]:
        return dict(self.aws.kms("describe_key", region=arn.split(":")[3], KeyId=arn)["KeyMetadata"])

    def key_policy(self, arn: str) -> dict[str, Any]:
        return dict(json.loads(self.aws.kms("get_key_policy", KeyId=arn, PolicyName="default")["Policy"]))

    def secret(self, **arguments: object) -> str:
        self.aws.secret_names.add(self.path)
        return str(self.aws.secrets("create_secret", Name=self.path, **arguments)["ARN"])

    def put(self, secret: str, value: str, **arguments: object) -> str:
        return str(
            self.aws.secrets("put_secret_value", SecretId=secret, SecretString=value, **arguments)[
                "VersionId"
            ]
        )

    def value(self, secret: str, **arguments: object) -> str:
        return str(self.aws.secrets("get_secret_value", SecretId=secret, **arguments)["SecretString"])


Ask = Callable[[Lab], object]


@dataclass(frozen=True)
class Probe:
    claim: str
    ask: Ask
    # More than one where we have not dared to guess.
    answers: tuple[object, ...]


PROBES: dict[str, Probe] = {}


def expects(*answers: object) -> Callable[[Ask], Ask]:
    """Registers a probe under its module's and its own name. Its docstring is the claim."""

    def register(ask: Ask) -> Ask:
        service = ask.__module__.rpartition("_")[2]
        PROBES[f"facts/{service}/{ask.__name__}"] = Probe(ask.__doc__ or "", ask, answers)
        return ask

    return register

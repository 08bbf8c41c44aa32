"""The account that a run acts in: the stand-in's, or a real one."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

# These are installed beside moto, where mypy does not look.
import boto3  # type: ignore[import-not-found]
from botocore.config import Config  # type: ignore[import-not-found]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-not-found]

from ..sandbox import StandIn

T = TypeVar("T")

TAG = "hardened-acceptance"
SUCCESS = "success"


class AwsError(Exception):
    """A call that failed. `code` is empty if AWS did not answer."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


@dataclass
class Account:
    """Whatever a run makes has `prefix` at the start of its name, or as the value of its tag TAG."""

    id: str
    prefix: str
    regions: tuple[str, str]
    # What the CLI and the provider run with.
    environment: dict[str, str]
    stand_in: StandIn | None
    partition: str = "aws"
    # ListSecrets can be minutes behind, so cleaning up does not rely on it alone.
    secret_names: set[str] = field(default_factory=set)
    # Nor on being allowed to read tags.
    key_arns: set[str] = field(default_factory=set)
    _clients: dict[tuple[str, str], Any] = field(default_factory=dict)

    @property
    def root(self) -> str:
        return f"arn:{self.partition}:iam::{self.id}:root"

    def call(self, service: str, operation: str, /, **arguments: object) -> dict[str, Any]:
        """In the first region, unless one is given as `region`. Real AWS gets a moment to show a write."""
        region = str(arguments.pop("region", ""))
        reply: dict[str, Any] = self._try(
            lambda: getattr(self._client(service, region), operation)(**arguments)
        )
        if not operation.startswith(("describe", "get", "list")):
            self.pause()
        return reply

    def kms(self, operation: str, /, **arguments: object) -> dict[str, Any]:
        return self.call("kms", operation, **arguments)

    def secrets(self, operation: str, /, **arguments: object) -> dict[str, Any]:
        return self.call("secretsmanager", operation, **arguments)

    def ssm(self, operation: str, /, **arguments: object) -> dict[str, Any]:
        return self.call("ssm", operation, **arguments)

    @property
    def key_tags(self) -> list[dict[str, str]]:
        return [{"TagKey": TAG, "TagValue": self.prefix}]

    def key(self, **arguments: object) -> str:
        """Makes one, and gives its ARN."""
        arn: str = self.kms("create_key", Tags=self.key_tags, **arguments)["KeyMetadata"]["Arn"]
        self.key_arns.add(arn)
        return arn

    def every(self, service: str, operation: str, member: str, region: str, **arguments: object) -> list[Any]:
        pages = self._client(service, region).get_paginator(operation).paginate(**arguments)
        return self._try(lambda: list(pages.build_full_result().get(member, [])))

    def pause(self) -> None:
        time.sleep(0 if self.stand_in else 2)

    def eventually(self, look: Callable[[], T], is_final: Callable[[T], bool]) -> T:
        """What `look` gives once that is final, or when the time is up."""
        patience, interval = (15, 0.1) if self.stand_in else (300, 3)
        deadline = time.monotonic() + patience
        while not is_final(seen := look()) and time.monotonic() < deadline:
            time.sleep(interval)
        return seen

    def _client(self, service: str, region: str) -> Any:  # noqa: ANN401 (boto3 makes its classes at run time)
        key = (service, region or self.regions[0])
        if key not in self._clients:
            self._clients[key] = self._try(
                lambda: boto3.client(*key, config=Config(retries={"mode": "standard"}))
            )
        return self._clients[key]

    @staticmethod
    def _try(action: Callable[[], T]) -> T:
        try:
            return action()
        except ClientError as error:
            raise AwsError(error.response["Error"].get("Code", ""), str(error)) from error
        except BotoCoreError as error:
            raise AwsError("", str(error)) from error


def outcome(action: Callable[[], object]) -> str:
    """SUCCESS, or the code with which AWS refused."""
    try:
        action()
    except AwsError as error:
        if not error.code:
            raise
        return error.code
    return SUCCESS

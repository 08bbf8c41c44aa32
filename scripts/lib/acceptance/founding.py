"""The three cases that the provider was written for. Each gives a line on what it saw."""

from __future__ import annotations

from collections.abc import Callable

from ..sandbox import Workspace
from ..shell import ScriptError
from .configurations import Bench

MODULE = "example"


def applied(bench: Bench, example: str) -> Workspace:
    workspace = bench.workspace(example, {MODULE: example})
    workspace.run("apply", bench.plan_to_create(workspace))
    return workspace


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ScriptError(otherwise)


def kms_key(bench: Bench) -> str:
    workspace = applied(bench, "kms-key")
    workspace.plan_nothing()
    return "a policy that names root twice is confirmed, and plans nothing"


def rotated_secret(bench: Bench) -> str:
    aws, workspace = bench.aws, applied(bench, "rotated-secret")
    secret = f"{aws.prefix}/{MODULE}/example/database"
    version = workspace.outputs()[MODULE]["version_id"]
    for value in ("rotated-1", "rotated-2"):
        aws.secrets("put_secret_value", SecretId=secret, SecretString=value)
    if aws.stand_in:
        evicted = aws.stand_in.control("evict-versions", secret_id=secret, region=aws.regions[0])["evicted"]
        require(version in evicted, "our version was not evicted")
    workspace.plan_nothing()
    workspace.apply()
    require(workspace.outputs()[MODULE]["version_id"] == version, "version_id has changed")
    live = aws.secrets("get_secret_value", SecretId=secret)["SecretString"]
    require(live == "rotated-2", f"the rotated value was overwritten with {live!r}")
    require(live not in workspace.state_file.read_text(), "the rotated value is in the state")
    lost = "evicted" if aws.stand_in else "without a label (AWS evicts none within a day)"
    return f"the rotated value stays, with our version {lost}"


def autoscaling_instances(bench: Bench) -> str:
    [(instance, addresses)] = applied(bench, "autoscaling-instances").outputs()[MODULE]["addresses"].items()
    [launch] = bench.aws.call("ec2", "describe_instances", InstanceIds=[instance])["Reservations"]
    address = launch["Instances"][0]["PrivateIpAddress"]
    require(
        addresses["private_ip"] == address, f"EC2 says {address}, and the provider {addresses['private_ip']}"
    )
    return f"the group's instance is found, at {address}"


CASES: dict[str, Callable[[Bench], str]] = {
    "founding/kms-key": kms_key,
    "founding/rotated-secret": rotated_secret,
    "founding/autoscaling-instances": autoscaling_instances,
}

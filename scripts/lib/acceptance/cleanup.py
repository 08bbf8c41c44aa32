"""Removing what a run made. It goes by prefix and tag, not by any state, so it works after any failure."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from .account import TAG, Account, AwsError
from .fixtures import Fixtures

Removal = Callable[[], object]
PASSES = 5


def clean_up(aws: Account, fixtures: Fixtures) -> list[str]:
    """Returns what went wrong. It looks until it finds nothing: a create may have been on its way."""
    problems = _attempt(list(reversed(fixtures.removals)))
    done: set[str] = set()
    for _ in range(PASSES):
        aws.pause()
        found: dict[str, Removal] = {}
        searches = [partial(found.update, find(aws, region)) for region in aws.regions for find in FINDERS]
        failures = _attempt([*searches])
        found = {name: remove for name, remove in found.items() if name not in done}
        if not found:
            break
        for name, remove in found.items():
            failed = _attempt([remove])
            failures += [f"{name}: {why}" for why in failed]
            done.update([] if failed else [name])
    return problems + failures


def _attempt(actions: list[Removal]) -> list[str]:
    failures = []
    for action in actions:
        try:
            action()
        except AwsError as error:
            failures.append(str(error))
    return failures


def _secrets(aws: Account, region: str) -> Iterator[tuple[str, Removal]]:
    """A replica goes with its primary."""
    ours = [{"Key": "name", "Values": [aws.prefix]}]
    listed = aws.every(
        "secretsmanager", "list_secrets", "SecretList", region, Filters=ours, IncludePlannedDeletion=True
    )
    for name in sorted(aws.secret_names | {secret["Name"] for secret in listed}):
        if not name.startswith(f"{aws.prefix}/"):
            continue
        try:
            secret = aws.secrets("describe_secret", region=region, SecretId=name)
        except AwsError as error:
            if error.code == "ResourceNotFoundException":
                continue
            raise
        if secret.get("PrimaryRegion", region) == region:
            replicas = [replica["Region"] for replica in secret.get("ReplicationStatus", [])]
            yield secret["ARN"], partial(_remove_secret, aws, region, secret["ARN"], replicas)


def _remove_secret(aws: Account, region: str, arn: str, replicas: list[str]) -> None:
    if replicas:
        aws.secrets(
            "remove_regions_from_replication", region=region, SecretId=arn, RemoveReplicaRegions=replicas
        )
    aws.secrets("delete_secret", region=region, SecretId=arn, ForceDeleteWithoutRecovery=True)


def _parameters(aws: Account, region: str) -> Iterator[tuple[str, Removal]]:
    """Nearly all are in the run's hierarchy. One probe needs a name of one level."""
    ours = [{"Key": "Name", "Option": "BeginsWith", "Values": [f"/{aws.prefix}/", f"{aws.prefix}."]}]
    for parameter in aws.every("ssm", "describe_parameters", "Parameters", region, ParameterFilters=ours):
        name = parameter["Name"]
        if name.lstrip("/").startswith(aws.prefix):
            yield parameter["ARN"], partial(aws.ssm, "delete_parameter", region=region, Name=name)


def _aliases(aws: Account, region: str) -> Iterator[tuple[str, Removal]]:
    for alias in aws.every("kms", "list_aliases", "Aliases", region):
        if alias["AliasName"].startswith(f"alias/{aws.prefix}/"):
            yield (
                alias["AliasArn"],
                partial(aws.kms, "delete_alias", region=region, AliasName=alias["AliasName"]),
            )


def _keys(aws: Account, region: str) -> Iterator[tuple[str, Removal]]:
    known = (
        arn for arn in sorted(aws.key_arns) if arn.split(":")[3] == region and _is_live(aws, region, arn)
    )
    for arn in chain(known, live_keys(aws, region)):
        yield arn, partial(aws.kms, "schedule_key_deletion", region=region, KeyId=arn, PendingWindowInDays=7)


def live_keys(aws: Account, region: str) -> Iterator[str]:
    """The ARNs of the keys that have the run's tag, and are not scheduled for deletion."""
    for key in aws.every("kms", "list_keys", "Keys", region):
        try:
            tags = aws.every("kms", "list_resource_tags", "Tags", region, KeyId=key["KeyId"])
        except AwsError as error:
            # Somebody else's: the policies of ours leave them to the account.
            if error.code in ("AccessDeniedException", "NotFoundException"):
                continue
            raise
        if {"TagKey": TAG, "TagValue": aws.prefix} in tags and _is_live(aws, region, key["KeyArn"]):
            yield key["KeyArn"]


def _is_live(aws: Account, region: str, arn: str) -> bool:
    return not aws.kms("describe_key", region=region, KeyId=arn)["KeyMetadata"]["KeyState"].endswith(
        "Deletion"
    )


FINDERS = (_secrets, _parameters, _aliases, _keys)

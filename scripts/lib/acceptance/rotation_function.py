"""The Lambda function that rotates a run's secrets in a real account. There is no database behind them."""

from __future__ import annotations

import uuid

import boto3  # type: ignore[import-not-found]


def rotate(event: dict[str, str], _context: object) -> None:
    secrets = boto3.client("secretsmanager")
    secret, version = event["SecretId"], event["ClientRequestToken"]
    if event["Step"] == "createSecret":
        # The value follows from the version, so that a repeated step changes nothing.
        value = uuid.uuid5(uuid.NAMESPACE_OID, version).hex
        secrets.put_secret_value(
            SecretId=secret, ClientRequestToken=version, SecretString=value, VersionStages=["AWSPENDING"]
        )
    elif event["Step"] == "finishSecret":
        current = secrets.get_secret_value(SecretId=secret)["VersionId"]
        if current != version:
            secrets.update_secret_version_stage(
                SecretId=secret,
                VersionStage="AWSCURRENT",
                MoveToVersionId=version,
                RemoveFromVersionId=current,
            )

"""What we have inferred about Secrets Manager."""

from __future__ import annotations

import uuid

from .account import SUCCESS, outcome
from .fixtures import policy
from .probe import Lab, expects


def token() -> dict[str, str]:
    return {"ClientRequestToken": str(uuid.uuid4())}


def scheduled(lab: Lab) -> str:
    secret = lab.secret(SecretString="a")
    lab.aws.secrets("delete_secret", SecretId=secret, RecoveryWindowInDays=7)
    return secret


def make_current(lab: Lab, secret: str, version: str, **arguments: str) -> str:
    move = {"SecretId": secret, "VersionStage": "AWSCURRENT", "MoveToVersionId": version, **arguments}
    return outcome(lambda: lab.aws.secrets("update_secret_version_stage", **move))


def rotating(lab: Lab) -> str:
    """A secret with a schedule, whose first rotation has ended."""
    aws, secret = lab.aws, lab.secret(SecretString="a")
    settings = {"RotationLambdaARN": lab.fixtures.function, "RotationRules": {"AutomaticallyAfterDays": 30}}
    aws.secrets("rotate_secret", SecretId=secret, **settings)
    aws.eventually(lambda: lab.value(secret) != "a", bool)
    return secret


@expects("ResourceExistsException")
def token_reused(lab: Lab) -> object:
    """A request token with another value fails as existing."""
    first = token()
    secret = lab.secret(SecretString="a", **first)
    return outcome(lambda: lab.put(secret, "b", **first))


@expects("b")
def write_replayed(lab: Lab) -> object:
    """A write that is sent again moves no label."""
    secret, first = lab.secret(), token()
    lab.put(secret, "a", **first)
    lab.put(secret, "b")
    lab.put(secret, "a", **first)
    return lab.value(secret)


@expects("ResourceExistsException")
def create_replayed(lab: Lab) -> object:
    """A token does not make it safe to repeat a create that has no value."""
    first = token()
    lab.secret(**first)
    return outcome(lambda: lab.secret(**first))


@expects(True)
def new_arn(lab: Lab) -> object:
    """A name that is used again gets another ARN."""
    first = lab.secret()
    lab.aws.secrets("delete_secret", SecretId=first, ForceDeleteWithoutRecovery=True)
    lab.aws.eventually(lambda: outcome(lab.secret) == SUCCESS, bool)
    return bool(lab.aws.secrets("describe_secret", SecretId=lab.path)["ARN"] != first)


@expects(True)
def key_as_sent(lab: Lab) -> object:
    """A key that was given by its bare id comes back so."""
    key = lab.aws.key().rpartition("/")[2]
    return bool(lab.aws.secrets("describe_secret", SecretId=lab.secret(KmsKeyId=key))["KmsKeyId"] == key)


@expects((SUCCESS, False))
def fifty_tags(lab: Lab) -> object:
    """A secret takes 50 tags, and no more."""
    secret, tags = lab.secret(), [{"Key": f"t{number}", "Value": ""} for number in range(51)]
    return (
        outcome(lambda: lab.aws.secrets("tag_resource", SecretId=secret, Tags=tags[:50])),
        outcome(lambda: lab.aws.secrets("tag_resource", SecretId=secret, Tags=tags[50:])) == SUCCESS,
    )


@expects(([], False))
def bare_secret(lab: Lab) -> object:
    """Asking for the versions or the policy of a secret that has none is no error."""
    secret = lab.secret()
    versions = lab.aws.secrets("list_secret_version_ids", SecretId=secret).get("Versions", [])
    return versions, "ResourcePolicy" in lab.aws.secrets("get_resource_policy", SecretId=secret)


@expects(("a", []))
def unlabelled_version(lab: Lab) -> object:
    """A version that has lost its labels can still be read by its id."""
    secret = lab.secret()
    first, *_ = [lab.put(secret, value) for value in "abc"]
    read = lab.aws.secrets("get_secret_value", SecretId=secret, VersionId=first)
    return read["SecretString"], read.get("VersionStages", [])


@expects("a")
def custom_label_stays(lab: Lab) -> object:
    """A plain write leaves custom labels where they are."""
    secret = lab.secret()
    lab.put(secret, "a", VersionStages=["AWSCURRENT", "ours"])
    lab.put(secret, "b")
    return lab.value(secret, VersionStage="ours")


@expects("LimitExceededException")
def twenty_labels(lab: Lab) -> object:
    """AWS's own labels count towards the 20 of a secret."""
    secret = lab.secret(SecretString="a")
    return outcome(lambda: lab.put(secret, "b", VersionStages=[f"l{number}" for number in range(20)]))


@expects(("InvalidParameterException", "InvalidParameterException", SUCCESS, "ours"))
def compare_and_swap(lab: Lab) -> object:
    """AWSCURRENT moves only if the request names the version that has it."""
    secret = lab.secret()
    stale, live = lab.put(secret, "a"), lab.put(secret, "b")
    ours = lab.put(secret, "ours", VersionStages=["staged"])
    unnamed = make_current(lab, secret, ours)
    named = [make_current(lab, secret, ours, RemoveFromVersionId=holder) for holder in (stale, live)]
    return unnamed, *named, lab.value(secret)


@expects(("InvalidRequestException", SUCCESS))
def scheduled_secret(lab: Lab) -> object:
    """A secret that is scheduled for deletion refuses writes, and still lists its versions."""
    secret = scheduled(lab)
    listing = outcome(lambda: lab.aws.secrets("list_secret_version_ids", SecretId=secret))
    return outcome(lambda: lab.put(secret, "b")), listing


@expects("InvalidRequestException", SUCCESS)
def delete_again(lab: Lab) -> object:
    """Scheduling a deletion twice is refused, or does no harm."""
    secret = scheduled(lab)
    return outcome(lambda: lab.aws.secrets("delete_secret", SecretId=secret, RecoveryWindowInDays=7))


@expects(("a", 1, True))
def restore(lab: Lab) -> object:
    """A restored secret has its value, its tags and its policy."""
    aws, secret = lab.aws, lab.secret(SecretString="a", Tags=[{"Key": "team", "Value": "core"}])
    reader = {"Principal": {"AWS": aws.root}, "Action": "secretsmanager:GetSecretValue", "Resource": "*"}
    aws.secrets("put_resource_policy", SecretId=secret, ResourcePolicy=policy({"Effect": "Allow", **reader}))
    aws.secrets("delete_secret", SecretId=secret, RecoveryWindowInDays=7)
    aws.secrets("restore_secret", SecretId=secret)
    aws.eventually(lambda: outcome(lambda: lab.value(secret)) == SUCCESS, bool)
    tags = aws.secrets("describe_secret", SecretId=secret).get("Tags", [])
    return (
        lab.value(secret),
        len(tags),
        "ResourcePolicy" in aws.secrets("get_resource_policy", SecretId=secret),
    )


@expects(False, True)
def rotation_after_restore(lab: Lab) -> object:
    """Rotation is off after a restore, as has been reported, or on."""
    secret = rotating(lab)
    lab.aws.secrets("delete_secret", SecretId=secret, RecoveryWindowInDays=7)
    lab.aws.secrets("restore_secret", SecretId=secret)
    return lab.aws.secrets("describe_secret", SecretId=secret).get("RotationEnabled", False)


@expects(True, False)
def rotation_after_cancel(lab: Lab) -> object:
    """Rotating once switches a cancelled schedule on again, or does not."""
    secret = rotating(lab)
    lab.aws.secrets("cancel_rotate_secret", SecretId=secret)
    lab.aws.secrets("rotate_secret", SecretId=secret)
    return lab.aws.secrets("describe_secret", SecretId=secret).get("RotationEnabled", False)


@expects((SUCCESS, "Failed"))
def replica_clash(lab: Lab) -> object:
    """Replicating onto a taken name succeeds as a call, and fails as a status."""
    aws, there = lab.aws, lab.aws.regions[1]
    secret = lab.secret(SecretString="a")
    lab.secret(region=there)
    replicas = [{"Region": there}]
    call = outcome(
        lambda: aws.secrets("replicate_secret_to_regions", SecretId=secret, AddReplicaRegions=replicas)
    )
    if call != SUCCESS:
        return call
    return call, aws.eventually(
        lambda: (
            aws.secrets("describe_secret", SecretId=secret).get("ReplicationStatus", [{}])[0].get("Status")
        ),
        lambda status: status not in (None, "InProgress"),
    )


@expects(True)
def filter_values(lab: Lab) -> object:
    """A filter of ListSecrets matches any one of its values."""
    secret, names = lab.secret(), [{"Key": "name", "Values": [f"{lab.path}-absent", lab.path]}]
    listed = lab.aws.eventually(
        lambda: lab.aws.every("secretsmanager", "list_secrets", "SecretList", "", Filters=names), bool
    )
    return [each["ARN"] for each in listed] == [secret]


def keys_of_version(lab: Lab, secret: str) -> list[str]:
    [version] = lab.aws.secrets("list_secret_version_ids", SecretId=secret)["Versions"]
    return list(version.get("KmsKeyIds", []))


@expects(True)
def key_of_version(lab: Lab) -> object:
    """After a change of key, the live version lists the new key by its ARN, however it was named."""
    secret, key = lab.secret(SecretString="a"), lab.aws.key()
    lab.aws.secrets("update_secret", SecretId=secret, KmsKeyId=key.rpartition("/")[2])
    return key in lab.aws.eventually(lambda: keys_of_version(lab, secret), lambda keys: key in keys)


@expects((SUCCESS, False))
def key_changed_in_vain(lab: Lab) -> object:
    """Leaving a disabled key succeeds, and encrypts nothing again."""
    aws, old, new = lab.aws, lab.aws.key(), lab.aws.key()
    secret = lab.secret(SecretString="a", KmsKeyId=old)
    aws.kms("disable_key", KeyId=old)
    aws.eventually(lambda: outcome(lambda: lab.value(secret)), lambda read: read != SUCCESS)
    call = outcome(lambda: aws.secrets("update_secret", SecretId=secret, KmsKeyId=new))
    return call, new in keys_of_version(lab, secret)


@expects(True)
def marked_token(lab: Lab) -> object:
    """A request token that starts with the mark of a plain value becomes the version's id."""
    marked = "7e44af04-91a1-8000" + str(uuid.uuid4())[18:]
    return lab.put(lab.secret(), "a", ClientRequestToken=marked) == marked


@expects("theirs")
def failed_replica_removed(lab: Lab) -> object:
    """Removing a replica that failed on a taken name leaves the secret that has the name."""
    aws, there = lab.aws, lab.aws.regions[1]
    theirs, secret = lab.secret(region=there, SecretString="theirs"), lab.secret()
    aws.secrets("replicate_secret_to_regions", SecretId=secret, AddReplicaRegions=[{"Region": there}])
    aws.eventually(
        lambda: aws.secrets("describe_secret", SecretId=secret).get("ReplicationStatus", [{}])[0],
        lambda replica: replica.get("Status") == "Failed",
    )
    aws.secrets("remove_regions_from_replication", SecretId=secret, RemoveReplicaRegions=[there])
    aws.pause()
    return lab.value(theirs, region=there)

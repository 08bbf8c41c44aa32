"""What we have inferred about KMS."""

from __future__ import annotations

import json
import os
from typing import Any

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from .account import SUCCESS, outcome
from .cleanup import live_keys
from .fixtures import policy
from .probe import Lab, expects


def admin(lab: Lab) -> dict[str, Any]:
    return {"Effect": "Allow", "Principal": {"AWS": lab.aws.root}, "Action": "kms:*", "Resource": "*"}


def grant(lab: Lab, key: str, operation: str) -> str:
    arguments = {"Name": "app", "GranteePrincipal": lab.aws.root, "Operations": [operation]}
    return str(lab.aws.kms("create_grant", KeyId=key, **arguments)["GrantId"])


def import_material(lab: Lab, key: str, material: bytes) -> str:
    how = {"WrappingAlgorithm": "RSAES_OAEP_SHA_256", "WrappingKeySpec": "RSA_2048"}
    parameters = lab.aws.kms("get_parameters_for_import", KeyId=key, **how)
    wrapper = serialization.load_der_public_key(parameters["PublicKey"])
    assert isinstance(wrapper, rsa.RSAPublicKey)
    wrapped = wrapper.encrypt(material, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None))
    request = {
        "ImportToken": parameters["ImportToken"],
        "EncryptedKeyMaterial": wrapped,
        "ExpirationModel": "KEY_MATERIAL_DOES_NOT_EXPIRE",
    }
    return outcome(lambda: lab.aws.kms("import_key_material", KeyId=key, **request))


def replicate(lab: Lab, key: str) -> str:
    """Gives the replica's ARN, once it is ready."""
    aws = lab.aws
    reply = aws.kms("replicate_key", KeyId=key, ReplicaRegion=aws.regions[1], Tags=aws.key_tags)
    replica = str(reply["ReplicaKeyMetadata"]["Arn"])
    aws.eventually(lambda: outcome(lambda: lab.describe_key(replica)) == SUCCESS, bool)
    aws.eventually(lambda: lab.describe_key(replica)["KeyState"] != "Creating", bool)
    return replica


def revoked_grant(lab: Lab) -> dict[str, str]:
    key = lab.aws.key()
    ids = {"KeyId": key, "GrantId": grant(lab, key, "Encrypt")}
    lab.aws.kms("revoke_grant", **ids)
    lab.aws.eventually(lambda: lab.aws.kms("list_grants", KeyId=key)["Grants"], lambda grants: not grants)
    return ids


@expects(True)
def found_by_tag(lab: Lab) -> object:
    """A key whose reply was lost can be found by a tag that it was created with."""
    key = lab.aws.key()
    return lab.aws.eventually(lambda: key in live_keys(lab.aws, lab.aws.regions[0]), bool)


@expects((SUCCESS, "TagException"), (SUCCESS, "LimitExceededException"))
def fifty_tags(lab: Lab) -> object:
    """A key takes 50 tags, and no more."""
    key, tags = lab.aws.key(), [{"TagKey": f"t{number}", "TagValue": ""} for number in range(50)]
    return (
        outcome(lambda: lab.aws.kms("tag_resource", KeyId=key, Tags=tags[:49])),
        outcome(lambda: lab.aws.kms("tag_resource", KeyId=key, Tags=tags[49:])),
    )


@expects(365)
def rotation_period(lab: Lab) -> object:
    """Enabling rotation again without a period resets the period."""
    key = lab.aws.key()
    lab.aws.kms("enable_key_rotation", KeyId=key, RotationPeriodInDays=90)
    lab.aws.kms("enable_key_rotation", KeyId=key)
    return lab.aws.kms("get_key_rotation_status", KeyId=key).get("RotationPeriodInDays")


@expects(True)
def rotation_shows(lab: Lab) -> object:
    """A rotation on demand shows as a new CurrentKeyMaterialId."""
    key = lab.aws.key()
    before = lab.describe_key(key).get("CurrentKeyMaterialId")
    lab.aws.kms("rotate_key_on_demand", KeyId=key)
    return lab.aws.eventually(lambda: lab.describe_key(key).get("CurrentKeyMaterialId") != before, bool)


@expects("AlreadyExistsException")
def alias_again(lab: Lab) -> object:
    """Creating an alias again fails, even for the same key."""
    alias = {"AliasName": f"alias/{lab.path}", "TargetKeyId": lab.aws.key()}
    lab.aws.kms("create_alias", **alias)
    return outcome(lambda: lab.aws.kms("create_alias", **alias))


@expects(2)
def grant_namesake(lab: Lab) -> object:
    """A grant's name with other operations makes a second grant."""
    key = lab.aws.key()
    return len({grant(lab, key, operation) for operation in ("Encrypt", "Encrypt", "Decrypt")})


@expects("NotFoundException")
def revoke_again(lab: Lab) -> object:
    """Revoking a grant that is gone fails as not found."""
    ids = revoked_grant(lab)
    return outcome(lambda: lab.aws.kms("revoke_grant", **ids))


@expects("NotFoundException", "AccessDeniedException")
def retire_again(lab: Lab) -> object:
    """Retiring a grant that is gone fails as not found, or as denied."""
    ids = revoked_grant(lab)
    return outcome(lambda: lab.aws.kms("retire_grant", **ids))


@expects(SUCCESS)
def lockout_check(lab: Lab) -> object:
    """The lockout check does not ask whether the caller could still read the policy."""
    blind = policy(admin(lab), {**admin(lab), "Effect": "Deny", "Action": "kms:GetKeyPolicy"})
    return outcome(lambda: lab.aws.key(Policy=blind))


@expects(("2008-10-17", True, "kms:*"))
def policy_rewritten(lab: Lab) -> object:
    """A policy comes back with a Version, root's ARN for an account id, and no list of one."""
    sent = {"Statement": [{**admin(lab), "Principal": {"AWS": lab.aws.id}, "Action": ["kms:*"]}]}
    stored = lab.key_policy(lab.aws.key(Policy=json.dumps(sent)))
    [statement] = stored["Statement"]
    return stored.get("Version"), statement["Principal"]["AWS"] == lab.aws.root, statement["Action"]


@expects("true", True)
def policy_boolean(lab: Lab) -> object:
    """A boolean in a condition comes back quoted, or as it was."""
    condition = {"Bool": {"kms:GrantIsForAWSResource": True}}
    key = lab.aws.key(
        Policy=policy(admin(lab), {**admin(lab), "Action": "kms:CreateGrant", "Condition": condition})
    )
    [stored] = [each["Condition"] for each in lab.key_policy(key)["Statement"] if "Condition" in each]
    return stored["Bool"]["kms:GrantIsForAWSResource"]


@expects((True, True))
def primary_moves(lab: Lab) -> object:
    """After UpdatePrimaryRegion both keys keep their ARNs, and the same call again fails."""
    aws, key, there = lab.aws, lab.aws.key(MultiRegion=True), lab.aws.regions[1]
    replica = replicate(lab, key)

    def settle() -> None:
        aws.eventually(
            lambda: all(lab.describe_key(each)["KeyState"] == "Enabled" for each in (key, replica)), bool
        )

    settle()
    aws.kms("update_primary_region", KeyId=key, PrimaryRegion=there)
    settle()
    primary = lab.describe_key(key)["MultiRegionConfiguration"]["PrimaryKey"]["Arn"]
    return primary == replica, outcome(
        lambda: aws.kms("update_primary_region", KeyId=key, PrimaryRegion=there)
    ) != SUCCESS


@expects((False, True, True))
def material_sizes(lab: Lab) -> object:
    """Symmetric material is exactly 32 bytes, and an HMAC key's may be as long as 128."""
    symmetric = lab.aws.key(Origin="EXTERNAL")
    hmac = lab.aws.key(Origin="EXTERNAL", KeySpec="HMAC_256", KeyUsage="GENERATE_VERIFY_MAC")
    tries = [(symmetric, 33), (symmetric, 32), (hmac, 128)]
    return tuple(import_material(lab, key, os.urandom(size)) == SUCCESS for key, size in tries)


@expects("Enabled")
def import_enables(lab: Lab) -> object:
    """A disabled key whose material is deleted, and imported again, ends up enabled."""
    key, material = lab.aws.key(Origin="EXTERNAL"), os.urandom(32)
    import_material(lab, key, material)
    lab.aws.kms("disable_key", KeyId=key)
    lab.aws.kms("delete_imported_key_material", KeyId=key)
    import_material(lab, key, material)
    return lab.describe_key(key)["KeyState"]


@expects((SUCCESS, "IncorrectKeyMaterialException"))
def import_checks(lab: Lab) -> object:
    """An enabled key takes its own material again, and refuses other bytes."""
    key, material = lab.aws.key(Origin="EXTERNAL"), os.urandom(32)
    import_material(lab, key, material)
    return import_material(lab, key, material), import_material(lab, key, os.urandom(32))


@expects("KMSInvalidStateException")
def import_while_disabled(lab: Lab) -> object:
    """A disabled key takes no import."""
    key, material = lab.aws.key(Origin="EXTERNAL"), os.urandom(32)
    import_material(lab, key, material)
    lab.aws.kms("disable_key", KeyId=key)
    lab.aws.eventually(lambda: lab.describe_key(key)["KeyState"] == "Disabled", bool)
    return import_material(lab, key, material)


@expects(True, False)
def replica_shows_material(lab: Lab) -> object:
    """A new replica of an imported key may show a CurrentKeyMaterialId before any import."""
    key = lab.aws.key(Origin="EXTERNAL", MultiRegion=True)
    import_material(lab, key, os.urandom(32))
    return "CurrentKeyMaterialId" in lab.describe_key(replicate(lab, key))


@expects(True)
def replica_found_by_tag(lab: Lab) -> object:
    """A replica shows the tags that it was made with as soon as it is ready."""
    replica = replicate(lab, lab.aws.key(MultiRegion=True))
    tags = lab.aws.kms("list_resource_tags", region=lab.aws.regions[1], KeyId=replica)["Tags"]
    return tags == lab.aws.key_tags


@expects(True)
def grantee_shows(lab: Lab) -> object:
    """The grant of a role that exists comes to show that role's ARN, and not its unique id."""
    aws, key, role = lab.aws, lab.aws.key(), lab.fixtures.role
    terms = {"Name": "app", "GranteePrincipal": role, "Operations": ["Decrypt"]}
    aws.eventually(lambda: outcome(lambda: aws.kms("create_grant", KeyId=key, **terms)) == SUCCESS, bool)

    def shows_arn() -> bool:
        return [each["GranteePrincipal"] for each in aws.kms("list_grants", KeyId=key)["Grants"]] == [role]

    return aws.eventually(shows_arn, bool)

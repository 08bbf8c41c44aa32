"""What the examples take for granted, such as a role or a group. Each is made on first use."""

from __future__ import annotations

import base64
import io
import json
import zipfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from ..shell import ScriptError
from .account import SUCCESS, TAG, Account, AwsError, outcome

INSTANCE_TYPE = "t3.nano"
IMAGE = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
ABSENT = ("NoSuchEntity", "ResourceNotFoundException", "InvalidLaunchTemplateName.NotFoundException")


def policy(*statements: dict[str, object]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


class Fixtures:
    """Each is named by the prefix alone. To the stand-in, any well-formed role or function exists."""

    def __init__(self, aws: Account, subnet: str | None) -> None:
        self.aws = aws
        self.subnet = subnet
        self.name = aws.prefix
        # Each is noted before its thing is made, since a reply can be lost.
        self.removals: list[Callable[[], None]] = []

    @cached_property
    def role(self) -> str:
        """The principal of policies and grants. Only Lambda can assume it."""
        aws = self.aws
        if not aws.stand_in:
            self.removals.append(self._remove_role)
            trust = {
                "Effect": "Allow",
                "Principal": {"Service": "lambda.amazonaws.com"},
                "Action": "sts:AssumeRole",
            }
            aws.call("iam", "create_role", RoleName=self.name, AssumeRolePolicyDocument=policy({**trust}))
        return f"arn:{aws.partition}:iam::{aws.id}:role/{self.name}"

    @cached_property
    def function(self) -> str:
        aws = self.aws
        if not aws.stand_in:
            self._make_function()
        return f"arn:{aws.partition}:lambda:{aws.regions[0]}:{aws.id}:function:{self.name}"

    @cached_property
    def group(self) -> str:
        """It has one instance."""
        if self.aws.stand_in:
            self.aws.stand_in.control("add-group", name=self.name, instances=1, region=self.aws.regions[0])
        else:
            self._make_group()
        return self.name

    @cached_property
    def ciphertext(self) -> str:
        """The file that the examples of hardened_kms_secrets tell their user to make."""
        secret = {"Plaintext": b"first-password", "EncryptionContext": {"app": "orders"}}
        return base64.b64encode(
            self.aws.kms("encrypt", KeyId=self.aws.key(), **secret)["CiphertextBlob"]
        ).decode()

    def assume_all_were_made(self) -> None:
        self.removals = (
            [] if self.aws.stand_in else [self._remove_role, self._remove_function, self._remove_group]
        )

    def _make_function(self) -> None:
        aws, role = self.aws, self.role
        ours = f"arn:{aws.partition}:secretsmanager:*:{aws.id}:secret:{aws.prefix}/*"
        allowed = policy({"Effect": "Allow", "Action": "secretsmanager:*", "Resource": ours})
        aws.call("iam", "put_role_policy", RoleName=self.name, PolicyName=self.name, PolicyDocument=allowed)
        code = io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.write(Path(__file__).with_name("rotation_function.py"), "index.py")
        settings = {"Runtime": "python3.13", "Handler": "index.rotate", "Timeout": 30, "Role": role}
        create = partial(aws.call, "lambda", "create_function", FunctionName=self.name, **settings)

        self.removals.append(self._remove_function)
        # Lambda refuses a role that it cannot see yet.
        made = aws.eventually(
            lambda: outcome(lambda: create(Code={"ZipFile": code.getvalue()})),
            lambda answer: answer != "InvalidParameterValueException",
        )
        state = made == SUCCESS and aws.eventually(
            lambda: aws.call("lambda", "get_function", FunctionName=self.name)["Configuration"]["State"],
            lambda state: state != "Pending",
        )
        if state != "Active":
            raise ScriptError(f"cannot make the rotation function: {state or made}")
        caller = {"Principal": "secretsmanager.amazonaws.com", "SourceAccount": aws.id}
        aws.call(
            "lambda",
            "add_permission",
            FunctionName=self.name,
            StatementId="rotate",
            Action="lambda:InvokeFunction",
            **caller,
        )

    def _make_group(self) -> None:
        aws = self.aws
        subnet = self.subnet or self._default_subnet()
        image = aws.call("ssm", "get_parameter", Name=IMAGE)["Parameter"]["Value"]
        self.removals.append(self._remove_group)
        template = {
            "ImageId": image,
            "InstanceType": INSTANCE_TYPE,
            "MetadataOptions": {"HttpTokens": "required"},
        }
        aws.call("ec2", "create_launch_template", LaunchTemplateName=self.name, LaunchTemplateData=template)
        aws.call(
            "autoscaling",
            "create_auto_scaling_group",
            AutoScalingGroupName=self.name,
            LaunchTemplate={"LaunchTemplateName": self.name, "Version": "$Latest"},
            MinSize=1,
            MaxSize=1,
            VPCZoneIdentifier=subnet,
            Tags=[{"Key": TAG, "Value": aws.prefix, "PropagateAtLaunch": True}],
        )

    def _default_subnet(self) -> str:
        """Not every zone has every type of instance."""
        offered = self.aws.call(
            "ec2",
            "describe_instance_type_offerings",
            LocationType="availability-zone",
            Filters=[{"Name": "instance-type", "Values": [INSTANCE_TYPE]}],
        )
        zones = {offer["Location"] for offer in offered["InstanceTypeOfferings"]}
        found = self.aws.call(
            "ec2", "describe_subnets", Filters=[{"Name": "default-for-az", "Values": ["true"]}]
        )
        for subnet in found["Subnets"]:
            if subnet["AvailabilityZone"] in zones:
                return str(subnet["SubnetId"])
        raise ScriptError(f"no default subnet offers a {INSTANCE_TYPE}. Name a subnet with --subnet.")

    def _remove_role(self) -> None:
        self._remove("iam", "delete_role_policy", RoleName=self.name, PolicyName=self.name)
        self._remove("iam", "delete_role", RoleName=self.name)

    def _remove_function(self) -> None:
        self._remove("lambda", "delete_function", FunctionName=self.name)

    def _remove_group(self) -> None:
        found = self.aws.call(
            "autoscaling", "describe_auto_scaling_groups", AutoScalingGroupNames=[self.name]
        )
        if any("Status" not in group for group in found["AutoScalingGroups"]):
            self._remove(
                "autoscaling", "delete_auto_scaling_group", AutoScalingGroupName=self.name, ForceDelete=True
            )
        self._remove("ec2", "delete_launch_template", LaunchTemplateName=self.name)

    def _remove(self, service: str, operation: str, **arguments: object) -> None:
        try:
            self.aws.call(service, operation, **arguments)
        except AwsError as error:
            if error.code not in ABSENT:
                raise

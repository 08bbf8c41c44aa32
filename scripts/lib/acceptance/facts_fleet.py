"""What we have inferred about Auto Scaling and EC2."""

from __future__ import annotations

from typing import Any

from .account import outcome
from .probe import Lab, expects

NO_SUCH_INSTANCE = "i-00000000"


def instances(lab: Lab, **arguments: object) -> list[str]:
    launches = lab.aws.every("ec2", "describe_instances", "Reservations", "", **arguments)
    return [instance["InstanceId"] for launch in launches for instance in launch["Instances"]]


def groups(lab: Lab, name: str) -> list[Any]:
    return lab.aws.every(
        "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", "", AutoScalingGroupNames=[name]
    )


def member(lab: Lab) -> str:
    members = lab.aws.eventually(
        lambda: [one for group in groups(lab, lab.fixtures.group) for one in group["Instances"]], bool
    )
    return str(members[0]["InstanceId"])


@expects([])
def unknown_group(lab: Lab) -> object:
    """A group that does not exist is an empty list, and no error."""
    return groups(lab, f"{lab.aws.prefix}-absent")


@expects("InvalidInstanceID.NotFound")
def unknown_id(lab: Lab) -> object:
    """One unknown id fails a whole request by ids."""
    ids = [member(lab), NO_SUCH_INSTANCE]
    return outcome(lambda: instances(lab, InstanceIds=ids))


@expects(True)
def unknown_id_in_filter(lab: Lab) -> object:
    """A filter just leaves an unknown id out."""
    known = member(lab)
    filters = [{"Name": "instance-id", "Values": [known, NO_SUCH_INSTANCE]}]
    return lab.aws.eventually(lambda: instances(lab, Filters=filters), bool) == [known]

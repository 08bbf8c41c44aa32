"""What we have inferred about Parameter Store, or know only from others' recordings."""

from __future__ import annotations

from typing import Any

from .account import outcome
from .probe import Lab, expects


def put(lab: Lab, value: str, name: str = "", **arguments: object) -> int:
    settings = {"Name": name or f"/{lab.path}", "Type": "SecureString", "Overwrite": True, **arguments}
    return int(lab.aws.ssm("put_parameter", Value=value, **settings)["Version"])


def get(lab: Lab, selector: str = "") -> dict[str, Any]:
    return dict(lab.aws.ssm("get_parameter", Name=f"/{lab.path}{selector}", WithDecryption=True)["Parameter"])


def describe(lab: Lab, *names: str) -> list[dict[str, Any]]:
    filters = [{"Key": "Name", "Option": "Equals", "Values": list(names or [f"/{lab.path}"])}]
    return lab.aws.every("ssm", "describe_parameters", "Parameters", "", ParameterFilters=filters)


@expects([1, 2, 3])
def versions_count_writes(lab: Lab) -> object:
    """Every write makes the next version, even one that changes nothing."""
    return [put(lab, "a"), put(lab, "a"), put(lab, "a", Description="new")]


@expects("a")
def buried_value(lab: Lab) -> object:
    """A value that was written over can be read by its version."""
    version = put(lab, "a")
    put(lab, "b")
    return get(lab, f":{version}")["Value"]


@expects(True)
def dates_agree(lab: Lab) -> object:
    """A read and a description give a version the same date, and tags do not change it."""
    put(lab, "a")
    read = get(lab)["LastModifiedDate"]
    tags = [{"Key": "a", "Value": "b"}]
    lab.aws.ssm("add_tags_to_resource", ResourceType="Parameter", ResourceId=f"/{lab.path}", Tags=tags)
    return read == describe(lab)[0]["LastModifiedDate"] == get(lab)["LastModifiedDate"]


@expects((1, True))
def namesake(lab: Lab) -> object:
    """A parameter that is made again starts at version 1, with a later date."""
    put(lab, "a")
    first = get(lab)["LastModifiedDate"]
    lab.aws.ssm("delete_parameter", Name=f"/{lab.path}")
    return put(lab, "a"), get(lab)["LastModifiedDate"] > first


@expects(2)
def names_are_alternatives(lab: Lab) -> object:
    """A filter with several names finds each, and takes both spellings of a name of one level."""
    short = f"{lab.aws.prefix}.short"
    put(lab, "a")
    put(lab, "a", name=f"/{short}")
    return len(describe(lab, f"/{lab.path}", short, f"/{short}"))


@expects(("", ""))
def settings_cleared(lab: Lab) -> object:
    """An empty description or pattern removes the one before."""
    put(lab, "a", Description="old", AllowedPattern="[a-z]")
    put(lab, "a", Description="", AllowedPattern="")
    [found] = describe(lab)
    return found.get("Description", ""), found.get("AllowedPattern", "")


@expects("String")
def type_changes(lab: Lab) -> object:
    """The type can change in place."""
    put(lab, "a")
    put(lab, "a", Type="String")
    return get(lab)["Type"]


@expects("ValidationException")
def tier_goes_only_up(lab: Lab) -> object:
    """An advanced parameter cannot become a standard one."""
    put(lab, "a", Tier="Advanced")
    return outcome(lambda: put(lab, "a", Tier="Standard"))


@expects(True)
def writer_is_named(lab: Lab) -> object:
    """A description names the writer as STS names the caller."""
    put(lab, "a")
    return describe(lab)[0]["LastModifiedUser"] == lab.aws.call("sts", "get_caller_identity")["Arn"]

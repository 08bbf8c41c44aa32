"""One run, from asking for consent to cleaning up."""

from __future__ import annotations

import argparse
import os
import re
import secrets
import signal
import tempfile
import textwrap
from contextlib import ExitStack
from pathlib import Path

from ..sandbox import serve
from ..shell import ScriptError
from . import (  # noqa: F401 (they register probes)
    facts_fleet,
    facts_kms,
    facts_parameters,
    facts_secrets,
    founding,
    lifecycles,
)
from .account import TAG, Account, AwsError
from .cleanup import clean_up
from .configurations import Bench
from .fixtures import INSTANCE_TYPE, Fixtures
from .probe import PROBES, Lab

STAND_IN_ACCOUNT = "111122223333"
PREFIX = re.compile(rf"{TAG}-[0-9a-f]{{12}}")
# An answer that lacks what a check reads is a finding too.
FAILURES = (ScriptError, AwsError, LookupError, ValueError)

NOTICE = """\
This will create, in the account {account}, in {first} and {second}, at most:
  - about {things} KMS keys and as many secrets, with aliases, grants, policies and replicas;
  - about 20 parameters in Parameter Store;
  - an IAM role and a Lambda function, to rotate those secrets;
  - a launch template, and an Auto Scaling group with one {instance_type} in {subnet}.
Each is named or tagged {prefix}. Nothing else is changed, but the tags of every key are read.

All of it is removed at the end, also after a failure. Keys can only be scheduled for deletion: they stay for
7 days, and a replicated one for 14, at no charge. What AWS adds on first use stays too: service-linked roles,
and its own keys for Secrets Manager and Parameter Store.
At list prices, a run of under an hour costs less than one US dollar.

If the run is killed, clean up with:
  {clean}
"""


class Report:
    def __init__(self) -> None:
        self.good = 0
        self.bad: list[str] = []

    def add(self, is_good: bool, verdict: str, name: str, text: str) -> None:
        first, _, rest = text.partition("\n")
        print(
            f"{verdict:8}{name}: {first}" + (f"\n{textwrap.indent(rest, ' ' * 10)}" if rest else ""),
            flush=True,
        )
        self.good += is_good
        self.bad += [] if is_good else [name]


def run(options: argparse.Namespace) -> None:
    names = [*lifecycles.examples(), *founding.CASES, *PROBES]
    chosen = [name for name in names if not options.only or any(part in name for part in options.only)]
    if not chosen:
        raise ScriptError("--only matches none of these:\n  " + "\n  ".join(names))
    if options.clean and not PREFIX.fullmatch(options.clean):
        raise ScriptError(f"{options.clean!r} is not the prefix of a run, which is {TAG}- and 12 hex digits.")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    report = Report()
    with ExitStack() as stack:
        aws = connect(options, stack)
        fixtures = Fixtures(aws, options.subnet)
        if options.clean:
            fixtures.assume_all_were_made()
            chosen = []
        elif not aws.stand_in:
            ask_consent(aws, options.subnet, len(chosen))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"{TAG}-")))
        bench = Bench(aws, fixtures, options.cli, options.provider, scratch)
        try:
            check(bench, chosen, report)
        finally:
            bench.note_keys()
            problems = clean_up(aws, fixtures)
            if problems:
                report.add(
                    False, "FAILS", "cleaning up", "\n".join([f"try `{clean_command(aws)}`", *problems])
                )
            else:
                report.add(True, "works", "cleaning up", f"nothing of {aws.prefix} is in use")
    where = "the stand-in" if aws.stand_in else f"the account {aws.id}"
    print(f"\n{report.good} of {report.good + len(report.bad)} as expected, against {where}.")
    if report.bad:
        raise ScriptError(f"not as expected: {', '.join(report.bad)}")


def connect(options: argparse.Namespace, stack: ExitStack) -> Account:
    """boto3 and the provider get the same environment, and each checks which account it leads to."""
    stand_in = None if options.account else stack.enter_context(serve(options.stand_in))
    if stand_in:
        os.environ.clear()
        os.environ.update(
            stand_in.environment, AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull
        )
    # The CLI's settings, and hashicorp/aws's rules for tags, would change what is tested.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    prefix = options.clean or f"{TAG}-{secrets.token_hex(6)}"
    aws = Account(options.account or STAND_IN_ACCOUNT, prefix, tuple(options.regions), environment, stand_in)
    try:
        caller = aws.call("sts", "get_caller_identity")
    except AwsError as error:
        raise ScriptError(f"cannot tell whose the credentials are: {error}. Check AWS_PROFILE.") from error
    if caller["Account"] != aws.id:
        raise ScriptError(
            f"the credentials are for the account {caller['Account']}, not {aws.id}. Nothing was made."
        )
    aws.partition = caller["Arn"].split(":")[1]
    return aws


def clean_command(aws: Account) -> str:
    return f"scripts/acceptance --account {aws.id} --regions {' '.join(aws.regions)} --clean {aws.prefix}"


def ask_consent(aws: Account, subnet: str | None, checks: int) -> None:
    first, second = aws.regions
    places = {"account": aws.id, "first": first, "second": second, "subnet": subnet or "the default VPC"}
    print(
        NOTICE.format(
            **places, things=checks, instance_type=INSTANCE_TYPE, prefix=aws.prefix, clean=clean_command(aws)
        )
    )
    try:
        answer = input("Type the account's id to go on: ")
    except EOFError:
        answer = ""
    if answer.strip() != aws.id:
        raise ScriptError("that is not the account's id. Nothing was made.")


def check(bench: Bench, chosen: list[str], report: Report) -> None:
    examples = [name for name in lifecycles.examples() if name in chosen]
    try:
        failures = lifecycles.Lifecycles(bench, examples).run() if examples else {}
    except FAILURES as error:
        report.add(False, "FAILS", "lifecycles", explain(error))
    else:
        for name in examples:
            report.add(
                name not in failures,
                "FAILS" if name in failures else "works",
                name,
                failures.get(name, "whole lifecycle"),
            )

    for name in chosen:
        try:
            if name in founding.CASES:
                report.add(True, "works", name, founding.CASES[name](bench))
            elif name in PROBES:
                probe = PROBES[name]
                answer = probe.ask(Lab(bench.aws, bench.fixtures, name))
                holds = answer in probe.answers
                seen = "" if holds and len(probe.answers) == 1 else f" The answer is {answer!r}."
                expected = "" if holds else f" We expected {' or '.join(map(repr, probe.answers))}."
                report.add(holds, "holds" if holds else "DIFFERS", name, probe.claim + seen + expected)
        except FAILURES as error:
            report.add(False, "FAILS", name, explain(error))


def explain(error: Exception) -> str:
    return (
        str(error)
        if isinstance(error, (ScriptError, AwsError))
        else f"an answer has another shape: {error!r}"
    )

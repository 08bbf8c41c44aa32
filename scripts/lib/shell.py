"""Running programs, and failing with a message that says what to do."""

from __future__ import annotations

import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class ScriptError(Exception):
    """A failure that the user can fix. It is shown without a traceback."""


def say(message: str) -> None:
    """Reports progress on stderr, which leaves stdout for results."""
    print(message, file=sys.stderr, flush=True)


def run(
    *command: str | Path,
    advice: str,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    cwd: Path | None = None,
) -> str:
    """Returns the command's stdout. Its stderr goes to the user, followed by `advice` if it fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, input=stdin, stdout=subprocess.PIPE, env=env, cwd=cwd, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise ScriptError(f"cannot run {words[0]}: {error.strerror}. {advice}") from error
    if done.returncode != 0:
        raise ScriptError(f"`{shlex.join(words)}` failed with status {done.returncode}. {advice}")
    return done.stdout


def run_main(main: Callable[[], None]) -> None:
    try:
        main()
    except (ScriptError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

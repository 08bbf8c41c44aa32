"""Stands in a provider's place, runs the real one, and logs the CPU time and the peak memory that it used.

Usage: meter.py LOG PROGRAM
"""

import os
import sys


def main() -> None:
    log, program = sys.argv[1:]
    _, status, usage = os.wait4(os.posix_spawn(program, [program], os.environ), 0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    # Importing pathlib would add to this process's memory, from which the child's peak starts.
    with open(log, "a") as file:  # noqa: PTH123
        print(usage.ru_utime + usage.ru_stime, peak_bytes, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()

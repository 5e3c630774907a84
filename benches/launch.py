"""Runs one command and prints its cost as JSON.

Usage: launch.py time|memory SECONDS OUT PROGRAM [ARG...]

A child's `ru_maxrss` starts at the size of the process that forked it. This script, run in a bare
interpreter, is a parent smaller than anything that we measure.
"""

import os
import signal
import sys
import time

SAMPLE_SECONDS = 0.002


def resident_bytes(pid: int) -> int:
    """Of a process and all below it; 0 where there is no /proc."""
    total = 0
    try:
        with open(f"/proc/{pid}/statm") as statm:
            total = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        with open(f"/proc/{pid}/task/{pid}/children") as children:
            total += sum(resident_bytes(int(child)) for child in children.read().split())
    except OSError:
        pass  # It has just ended.
    return total


def main(mode: str, seconds: str, output: str, *argv: str) -> None:
    descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    started = time.perf_counter()
    if (pid := os.fork()) == 0:
        os.dup2(descriptor, 1)
        signal.setitimer(signal.ITIMER_REAL, float(seconds))  # A timer survives exec.
        try:
            os.execv(argv[0], argv)
        except OSError as error:
            print(f"{argv[0]}: {error.strerror}", file=sys.stderr, flush=True)
            os._exit(127)
    peak = 0
    while not (ended := os.wait4(pid, os.WNOHANG if mode == "memory" else 0))[0]:
        peak = max(peak, resident_bytes(pid))
        time.sleep(SAMPLE_SECONDS)
    wall = time.perf_counter() - started
    _, status, usage = ended
    peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    print(
        f'{{"exit_code": {os.waitstatus_to_exitcode(status)}, "wall_seconds": {wall},'
        f' "cpu_seconds": {usage.ru_utime + usage.ru_stime}, "peak_bytes": {peak}}}'
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

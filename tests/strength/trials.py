"""Running the table of commands, confined, in a sample that is the same for each."""

import contextlib
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.strength import confined
from tests.strength.promises import broken_promises, client_files
from tests.strength.sample import Sample
from tests.strength.terminal import converse

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the caps are those of Linux")
_IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
_AT_ONCE = 2


def run_confined(sample, arguments, *, streams=None, exchanges=(), **conditions):
    command = (sys.executable, "-P", confined.__file__, json.dumps(conditions))
    return converse(sample, arguments, exchanges, command=command, **streams or {})


@contextlib.contextmanager
def samples(fill=lambda sample: None, **options):
    """One for each run that goes on at once. `fill` changes it after it is prepared."""

    def make(folder):
        sample = Sample(folder, **options).lay_out().prepare()
        fill(sample)
        return sample.keep()

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(_AT_ONCE) as pool:
        folders = (tempfile.TemporaryDirectory(dir=_IN_MEMORY) for _ in range(_AT_ONCE))
        yield list(pool.map(make, [stack.enter_context(folder) for folder in folders]))


def try_each(samples, invocations, codes, *, spoil=None, more=(), **conditions):
    """Fails if any breaks a promise. `codes` gives the right exit codes for it and its outcome.

    `spoil` changes the sample before each run. Returns how each ended.
    """
    waiting, ended, broken = iter(list(invocations)), {}, []

    def work(sample):
        for invocation in waiting:
            sample.reset()
            if spoil:
                spoil(sample)
            before, arguments = client_files(sample), [*invocation.arguments(sample), *more]
            done = run_confined(sample, arguments, exchanges=invocation.exchanges, **conditions)
            ended[invocation] = done
            for promise in broken_promises(
                sample, invocation, done, before, codes(invocation, done)
            ):
                broken.append(f"{invocation}: {promise}\n{done.stdout[-400:]}{done.stderr[-800:]}")

    with ThreadPoolExecutor(len(samples)) as pool:
        list(pool.map(work, samples))
    assert ended
    assert not broken, "\n".join(broken)
    return ended


def as_usual(invocation, _):
    return {invocation.code}


def or_failing(invocation, _):
    return {invocation.code, 1, 2}

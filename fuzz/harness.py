"""Gives each input an empty folder and home, and records what goes wrong."""

import contextlib
import hashlib
import importlib
import os
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from random import Random

from fuzz.choices import Choices

INPUT_BYTES = 512
_CPU_SECONDS_FOR_ONE_INPUT = 20
_KEPT_FOR_AN_ORACLE = 20  # One assertion can fail for many reasons.
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_CHANGES = {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.rename": 2, "os.chmod": 1}
"""Audit events, and how many of their first arguments are paths."""


class Fault(BaseException):
    """Not an `Exception`, so that the product cannot take it for one of its own."""


class Harness:
    """A target is a module with `check(choices, folder)`, and `QUICK`, its number of seeds."""

    def __init__(self, name, findings, *, keeps_files=False):
        self.found = Counter()
        self._name, self._findings, self._keeps_files = name, findings, keeps_files
        self._target = importlib.import_module(f"fuzz.targets.{name}")
        self._is_checking = False

    def __enter__(self):
        self._root = Path(tempfile.mkdtemp(prefix="fuzz-")).resolve()
        # Deep, so that a path that climbs a few levels is still inside.
        self._folder = self._root / "a/b/c/input"
        programs = self._root / "bin"
        programs.mkdir()
        (programs / "git").symlink_to(shutil.which("git"))
        self._environment = dict(os.environ)
        os.environ.clear()
        os.environ.update(HOME=str(self._folder / "home"), PATH=str(programs))
        tempfile.tempdir = str(self._root)
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)
        signal.signal(signal.SIGPROF, _time_is_up)
        return self

    def __exit__(self, kind, *_):
        os.environ.clear()
        os.environ.update(self._environment)
        tempfile.tempdir = None
        if kind and self._keeps_files:
            print(f"The files are in {self._folder}", file=sys.stderr)
        else:
            shutil.rmtree(self._root)

    def seeds(self, times=1):
        numbers = range(self._target.QUICK * times)
        return [Random(f"{self._name} {number}").randbytes(INPUT_BYTES) for number in numbers]

    def check(self, data):
        shutil.rmtree(self._root / "a", ignore_errors=True)
        (self._folder / "home").mkdir(parents=True)
        self._is_checking = True
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_FOR_ONE_INPUT)
        try:
            with contextlib.chdir(self._folder):
                self._target.check(Choices(data), self._folder)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self._is_checking = False
        beside = [path for path in self._folder.parents[:3] if len(os.listdir(path)) > 1]
        assert not beside, f"wrote into {beside}"

    def attempt(self, data):
        """Keeps the first inputs that fail at each place, with their tracebacks."""
        try:
            self.check(data)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            frames = traceback.extract_tb(error.__traceback__)
            ours = [f for f in frames if "/recover_fast/" in f.filename]
            ours = ours or [f for f in frames if "/fuzz/" in f.filename]
            place = f"{Path(ours[-1].filename).stem}-{ours[-1].lineno}-{type(error).__name__}"
            self.found[place] += 1
            if self.found[place] <= (_KEPT_FOR_AN_ORACLE if type(error) is AssertionError else 1):
                self._keep(f"{place}-{hashlib.sha256(data).hexdigest()[:8]}", data)

    def _keep(self, name, data):
        self._findings.mkdir(parents=True, exist_ok=True)
        report = traceback.format_exc().encode(errors="backslashreplace")
        (self._findings / name).write_bytes(data)
        (self._findings / f"{name}.txt").write_bytes(report)
        print(f"{report.decode()}Kept as {self._findings / name}\n", file=sys.stderr)

    def _audit(self, event, arguments):
        """Stops a write outside the harness's folder, or a socket, before it happens."""
        if not self._is_checking:
            return
        if event == "socket.__new__":
            raise Fault("opened a socket")
        count = bool(arguments[2] & _WRITING) if event == "open" else _CHANGES.get(event, 0)
        for path in arguments[:count]:
            name = "" if isinstance(path, int) else os.path.abspath(os.fsdecode(path))
            if name and name != os.devnull and not name.startswith(str(self._root)):
                raise Fault(f"{event} outside the folder: {name!r}")


def _time_is_up(*_):
    raise Fault(f"still running after {_CPU_SECONDS_FOR_ONE_INPUT} CPU seconds")

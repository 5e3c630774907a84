"""Runs a target under libFuzzer until it has had its share of the processor."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fuzz import PROJECT, RUST_TARGETS

_LONGEST_SEED = 4096
_SECONDS_FOR_ONE_INPUT = 600  # By the clock, so it leaves room for a busy machine.
_MOST_RESTARTS = 200
_ROUND = b"--- A new round ---\n"
_JSON_WORDS = (
    *(r"{\"", r"\":", r"\":{", r"\":[", r"\",\"", "}{", "true", "false", "null", "-0.1e+2"),
    *(r"\\\"", r"\\\\", r"\\u0069", r"\\ud83d", r"\\ude00", r"\xf0\x9f\x9b\x92", r"\xef\xbb\xbf"),
    *(r"\x0d\x0a", r"\"id\":", r"\"type\":", r"\"items\":[{", r"\"inner\":{"),
    *(r"\"exactly_16_bytes\":", r"\"a_key_longer_than_sixteen_bytes\":"),
)


def build_rust(folder: Path) -> Path:
    """Gives the folder of the programs. AddressSanitizer is not stable, hence the bootstrap."""
    settings = {
        "RUSTC_BOOTSTRAP": "1",
        "CARGO_PROFILE_RELEASE_LTO": "false",
        "CARGO_PROFILE_RELEASE_STRIP": "false",
    }
    command = ["cargo", "fuzz", "build", "--fuzz-dir", "rust/fuzz", "--target-dir", str(folder)]
    subprocess.run(command, cwd=PROJECT, env=os.environ | settings, check=True)
    return next(folder.glob("*/release/walker")).parent


def run(target: str, seconds: float, folder: Path, programs: Path | None) -> tuple[str, bool]:
    """A line for the summary, and whether all was well. A finding does not end the run."""
    corpus, findings, log = folder / "corpus", folder / "findings", folder / "log.txt"
    for each in (corpus, findings):
        each.mkdir(parents=True, exist_ok=True)
    if target in RUST_TARGETS:
        command = [f"{programs}/{target}", *_prepare_rust(corpus, folder / "words.dict")]
    else:
        command = [sys.executable, "-m", "fuzz.worker", target, str(findings), "-len_control=0"]
    command += [str(corpus), f"-artifact_prefix={findings}/", "-print_final_stats=1"]
    command += [f"-{limit}={_SECONDS_FOR_ONE_INPUT}" for limit in ("timeout", "report_slow_units")]

    used, stops = 0.0, 0
    with log.open("w") as output:
        while used < seconds and stops < _MOST_RESTARTS:
            spent, failed = _round(command, seconds - used, output)
            used, stops = used + spent, stops + failed
    counts = re.findall(rb"number_of_executed_units: (\d+)", log.read_bytes())
    found = sum(path.suffix != ".txt" for path in findings.iterdir())
    line = f"{target}: {used:.0f} CPU seconds, {sum(map(int, counts))} executions, {found} findings"
    line += f" in {findings}" if found else ""
    line += f", stopped {stops} times (see {log})" if stops else ""
    return line, not (found or stops)


def _round(command: list[str], seconds: float, output) -> tuple[float, bool]:
    """libFuzzer's own limit goes by the clock, which says little on a busy machine."""
    import psutil

    os.write(output.fileno(), _ROUND)
    before = os.times()
    with tempfile.TemporaryDirectory() as scratch:  # A crash would leave its files behind.
        environment = os.environ | {"TMPDIR": scratch}
        fuzzer = psutil.Popen(command, cwd=PROJECT, env=environment, stdout=output, stderr=output)
        while fuzzer.poll() is None:
            time.sleep(1)
            # Until it has started, it has no handler for the signal that asks it to stop.
            if sum(fuzzer.cpu_times()[:4]) >= seconds and _has_started(output):
                fuzzer.send_signal(signal.SIGUSR1)
    after = os.times()
    spent = after.children_user + after.children_system
    return spent - before.children_user - before.children_system, fuzzer.returncode != 0


def _has_started(output) -> bool:
    return b"INITED" in Path(output.name).read_bytes().rpartition(_ROUND)[2]


def _prepare_rust(corpus: Path, dictionary: Path) -> list[str]:
    """Seeds the corpus from the fixtures, and gives libFuzzer's options."""
    for number, path in enumerate(sorted((PROJECT / "fixtures").rglob("*.jsonl"))):
        choices = bytes((number * step) % 256 for step in (37, 59, 83, 101))
        (corpus / f"seed-{number}").write_bytes((choices + path.read_bytes())[:_LONGEST_SEED])
    dictionary.write_text("".join(f'"{word}"\n' for word in _JSON_WORDS))
    # A pool's threads end after it is dropped, and what they still hold looks like a leak.
    return [f"-dict={dictionary}", f"-max_len={4 * _LONGEST_SEED}", "-detect_leaks=0"]

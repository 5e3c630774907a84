"""`slim --apply` on one session as large as the home, for three kinds of bloat."""

import base64
import os
import random
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError

SESSION = "01a2d54e-0000-7000-8000-000000000001"
CLAUDE = f".claude/projects/-work/{SESSION}.jsonl"
CODEX = f".codex/sessions/2027/01/02/rollout-2027-01-02T07-30-00-{SESSION}.jsonl"
TIME = "2027-01-02T07:30:00.000Z"

Lines = Callable[[], Iterator[bytes]]


class Answer(Struct):
    change: str | None
    bytes: int
    saved_bytes: int


def line(record: object) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def progress() -> Iterator[bytes]:
    """Small records, each on the chain: the most work for each byte."""
    chance, parent = random.Random(1), None
    envelope = {"isSidechain": False, "cwd": "/work", "sessionId": SESSION, "timestamp": TIME}
    while True:
        bodies: list[dict[str, object]] = [
            {"type": "user", "message": {"role": "user", "content": "Run the build."}},
            {"type": "assistant", "message": {"role": "assistant", "content": "Running it."}},
        ]
        for second in range(500):
            data = {"type": "bash_progress", "output": "Compiling crate\n" * 40, "elapsed": second}
            bodies.append({"type": "progress", "data": data})
        for body in bodies:
            own = str(uuid.UUID(int=chance.getrandbits(128)))
            yield line({"parentUuid": parent, **body, "uuid": own, **envelope})
            parent = own


def images() -> Iterator[bytes]:
    """Twenty screenshots, which every compaction copies."""
    chance, prompts = random.Random(1), []

    def record(kind: str, **payload: object) -> bytes:
        return line({"timestamp": TIME, "type": kind, "payload": payload})

    yield record("session_meta", id=SESSION, timestamp=TIME, cwd="/work", source="cli")
    for number in range(20):
        url = f"data:image/png;base64,{base64.b64encode(chance.randbytes(400_000)).decode()}"
        text = {"type": "input_text", "text": f"Look at screen {number}."}
        content = [text, {"type": "input_image", "image_url": url}]
        prompts.append({"type": "message", "role": "user", "content": content})
        yield record("response_item", **prompts[-1])
    while True:
        summary = {"type": "compaction", "encrypted_content": chance.randbytes(2000).hex()}
        yield record("compacted", message="", replacement_history=[*prompts, summary])


def request_log(manifest: Manifest) -> Iterator[bytes]:
    """The home's largest session with a little to drop, so that nearly all is written again."""
    source = max(manifest.files, key=lambda file: (file.path.startswith(".claude"), file.bytes))
    return with_request_log(Path(manifest.recipe.home, source.path))


def with_request_log(path: Path, session: str = SESSION) -> Iterator[bytes]:
    with path.open("rb") as records:
        for number, record in enumerate(records):
            yield record
            if number % 20 == 0:
                yield line({"type": "api-request-blob", "sessionId": session, "blob": "x" * 9000})


def _write(name: str, lines: Lines, size: int, home: Path) -> None:
    path = home / name
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        for each in lines():
            size -= file.write(each)
            if size <= 0:
                break
        file.flush()
        os.fsync(file.fileno())
    os.utime(path, (time.time() - 3600,) * 2)


def _check(least_share: float, output: bytes) -> None:
    answer = msgspec.json.decode(output, type=Answer)
    if not answer.change or answer.saved_bytes <= least_share * answer.bytes:
        raise WrongAnswerError(f"it dropped {answer.saved_bytes:,} of {answer.bytes:,} bytes")


def contenders(manifest: Manifest) -> list[Contender]:
    argv = [PRODUCT, "slim", SESSION, "--apply", "--json"]
    size = manifest.totals.bytes
    share = 0.9 if size > 500e6 else 0  # A small session is mostly its first copies.
    kinds = (
        ("progress records", CLAUDE, progress, share),
        ("repeated images", CODEX, images, share),
        ("request log", CLAUDE, partial(request_log, manifest), 0),
    )
    return [
        Contender(
            f"slim, {name}",
            argv,
            partial(_check, least),
            ours=True,
            prepare=partial(_write, path, lines, size),
        )
        for name, path, lines, least in kinds
    ]


BENCHMARK = Benchmark(
    name="slim",
    summary="Time `slim --apply`, with the saving of the original.",
    shapes=("giant",),
    contenders=contenders,
    ratio="Time / first",
    ratios=time_against_first,
)

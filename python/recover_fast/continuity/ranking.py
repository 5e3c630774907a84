"""Searches a context pack: BM25 over its events, the same every time."""

import contextlib
import heapq
import math
import os
from bisect import bisect_right
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Struct

from recover_fast.continuity.compacting import private_file
from recover_fast.continuity.packing import ContextPack, PackSource, context_pack, damaged
from recover_fast.continuity.transcribing import NOTICE, facts_block
from recover_fast.continuity.word_index import WordIndex
from recover_fast.errors import RecoverFastError
from recover_fast.sessions.rendering import fenced
from recover_fast.system.files import StrPath, open_regular
from recover_fast.system.limits import MIB
from recover_fast.system.native import Query, words_of
from recover_fast.system.settings import Settings
from recover_fast.system.text import harmless, plural

MOST_HITS = 20
_K1, _B = 1.2, 0.75
_WHOLE_QUERY = 4.0
_EXCERPT_CHARACTERS = 4_000


class ContextHit(Struct, frozen=True):
    client: str
    session_id: str
    title: str | None
    event: int
    """Its number in the transcript."""
    score: float
    text: str
    """Of a long event, the part around the match."""
    transcript: str


class ContextSearch(Struct, frozen=True):
    path: str
    """A Markdown file of the hits."""
    count: int
    hits: list[ContextHit]


class _Source:
    """One conversation's part in a search."""

    def __init__(self, pack: ContextPack, source: PackSource, words: list[bytes]) -> None:
        self.source = source
        self.transcript = _inside(pack, source.transcript_file)
        with _reading(_inside(pack, source.index_file)) as file:
            self.index = WordIndex(file)
            self.counts = [self.index.counts(word) for word in words]
            if any(events and max(events) >= len(self.index.ends) for events, _ in self.counts):
                raise ValueError("it names an event that is not there")

    def scores(self, weights: list[float], average: float, whole: Query) -> list[float]:
        damping = [_K1 * (1 - _B + _B * length / average) for length in self.index.lengths]
        scores = [0.0] * len(damping)
        for weight, (events, counts) in zip(weights, self.counts, strict=True):
            for at, count in zip(events, counts, strict=False):
                scores[at] += weight * count * (_K1 + 1) / (count + damping[at])
        for at in self._holding(whole):
            scores[at] += _WHOLE_QUERY
        return scores

    def _holding(self, whole: Query) -> Iterator[int]:
        """The query may be part of a word, so the index cannot tell."""
        starts, ends, first = self.index.starts, self.index.ends, 0
        with _reading(self.transcript) as file:
            while first < len(starts):
                base = starts[first]
                last = max(bisect_right(ends, base + MIB), first + 1)
                block = memoryview(_read(file, base, ends[last - 1]))
                for at in range(first, last):
                    if whole.find(str(block[starts[at] - base : ends[at] - base], "utf-8")):
                        yield at
                first = last

    def hit(self, at: int, score: float, whole: Query, words: list[bytes]) -> ContextHit:
        with _reading(self.transcript) as file:
            text = _read(file, self.index.starts[at], self.index.ends[at]).decode()
        if len(text) > _EXCERPT_CHARACTERS:
            spans = (query.find(text) for query in (whole, *(_literal(w.decode()) for w in words)))
            start = max(next(filter(None, spans), (0, 0))[0] - _EXCERPT_CHARACTERS // 4, 0)
            end = start + _EXCERPT_CHARACTERS
            text = "[…] " * (start > 0) + text[start:end] + " […]" * (end < len(text))
        s = self.source
        return ContextHit(
            s.provider, s.thread_id, s.title, at + 1, round(score, 4), text, self.transcript
        )


def search_context(
    query: str, project: StrPath = ".", *, limit: int = 5, settings: Settings | None = None
) -> ContextSearch:
    """The best events of the project's pack, and a private file of them. Ties are in pack order."""
    if not (query := harmless(query).strip()):
        raise RecoverFastError(
            "CONTEXT_PACK_EMPTY_QUERY", "The query is empty.", "Give some words after --query."
        )
    if not 1 <= limit <= MOST_HITS:
        raise RecoverFastError("usage", f"{limit} is no limit.", f"Give 1 to {MOST_HITS}.")
    pack = context_pack(project, settings=settings)
    words, whole = list(dict.fromkeys(words_of(query))), _literal(query)
    sources = [_Source(pack, source, words) for source in pack.manifest.sources]
    events = sum(len(source.index.lengths) for source in sources)
    average = sum(sum(source.index.lengths) for source in sources) / (events or 1) or 1
    holders = (sum(len(source.counts[at][0]) for source in sources) for at in range(len(words)))
    weights = [math.log(1 + (events - count + 0.5) / (count + 0.5)) for count in holders]
    ranked = (
        (-score, number, at)
        for number, source in enumerate(sources)
        for at, score in enumerate(source.scores(weights, average, whole))
        if score > 0
    )
    best = heapq.nsmallest(limit, ranked)
    telling = [word for _, word in sorted(zip(weights, words, strict=True), reverse=True)]
    hits = [sources[number].hit(at, -score, whole, telling) for score, number, at in best]
    path = private_file(os.path.join(pack.folder, "searches"), _as_markdown(query, hits).encode())
    return ContextSearch(path, len(hits), hits)


def _as_markdown(query: str, hits: list[ContextHit]) -> str:
    parts = [f"{NOTICE}\n# {plural(len(hits), 'hit')}\n\n{facts_block([('Query', query)])}"]
    for number, hit in enumerate(hits, 1):
        facts = [
            ("Title", hit.title or "(untitled)"),
            ("Session", f"{hit.client}:{hit.session_id}"),
            ("Event", f"{hit.event} of @{hit.transcript}"),
        ]
        parts.append(f"\n## Hit {number}\n\n{facts_block(facts)}\n{fenced(hit.text)}")
    return "".join(parts)


def _literal(text: str) -> Query:
    try:
        return Query(text, regex=False, ignore_case=True)
    except ValueError as error:
        raise RecoverFastError("usage", "The query is too long.", "Give a few words.") from error


def _inside(pack: ContextPack, name: str) -> str:
    path = os.path.join(pack.folder, name)
    if "\0" in name or not os.path.realpath(path).startswith(f"{os.path.realpath(pack.folder)}/"):
        raise damaged(pack.folder)
    return path


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    if not start <= end <= os.fstat(file.fileno()).st_size:
        raise ValueError("the transcript is shorter than its index says")
    file.seek(start)
    return file.read(end - start)


@contextlib.contextmanager
def _reading(path: str) -> Iterator[BinaryIO]:
    try:
        with open_regular(path) as file:
            yield file
    except (OSError, ValueError, IndexError) as error:
        raise damaged(path) from error

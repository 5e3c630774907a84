"""Made-up source code, prose, logs and images, fast enough to fill gigabytes.

A text is a few runs cut from a pool of lines, with new names put into their gaps. It therefore
repeats itself about as a real code base does, and no two texts are the same.
"""

import re
from base64 import b64encode
from functools import cache
from random import Random

RARE_WORD = "quokkaflux"
"""In exactly `RARE_MESSAGES` prompts of every home."""
RARE_MESSAGES = 5
COMMON_WORD = "request"
"""In a large share of messages of every kind."""
CHINESE_WORD = "性能"
"""In `CHINESE_SHARE` of prompts and replies."""
CHINESE_SHARE = 0.01

POOL_LINES = 30_000
RUN_LINES = 12
CODE_LINE_BYTES = 42
LOG_LINE_BYTES = 60
SENTENCE_BYTES = 62

NOUNS = str.split(f"""
    {COMMON_WORD} account address amount batch body bucket buffer cache cart channel chunk
    client column config count cursor date draft entry error event field filter folder frame
    group handler header index invoice item job key label layer ledger limit line lock member
    message metric node offset option order owner page parser path payload plan policy price
    query queue range record region reply report result route row rule schema scope shard signal
    size slot source state status stream table target task tenant ticket timer token total user
    value version view window worker
""")
VERBS = str.split("""
    add apply build check clear close collect compare convert copy create decode drop emit
    encode fetch find flush format load merge move open parse publish read refresh remove render
    reset resolve retry save send sort split start store sync update validate write
""")
SYLLABLES = [a + b for a in "bcdfghklmnprstvz" for b in ("a", "e", "i", "o", "u", "an", "er", "ol")]

# {n} a noun, {v} a verb, {i} an identifier, {t} a type, {d} a number, {g} a gap for a new name.
CODE = (
    "def {v}_{n}({g}: {t}, {i}: int = {d}) -> {t}:",
    '    """{t} the {n} of each {n}, and {v} its {n}."""',
    "    {g} = self.{v}_{n}({i}, {n}={g})",
    "    if {g} is None or len({i}) > {d}:",
    '        raise {t}Error(f"cannot {v} {n} {{g}!r}")',
    "    for {n}, {g} in enumerate({i}.{n}s):",
    '        {g}["{i}"] = {n}.get("{n}", {d})',
    "        {i}.append({t}({g}, {n}.{i}))",
    "    return [{n}.{i} for {n} in {g} if {n}.{n}]",
    "    # The {n} must {v} before the {n} can {v}.",
    "from {n}.{i} import {t}, {v}_{n}",
    "export async function {v}{t}({g}: {t}): Promise<{t}> {",
    "  const {g} = await {n}.{v}{t}({ {n}, {n}: {d} });",
    '  <{t} className="{n}-{n}" value={{g}.{n}} />',
    "  if (!{g}.{n}) return { ok: false, {n}: '{v} {n}' };",
    "\tif err := {g}.{t}(ctx, {i}); err != nil {",
    '\t\treturn fmt.Errorf("{v} {n} %d: %w\\n", {g}, err)',
    "    let {g} = {i}.iter().map(|{n}| {n}.{v}()).collect::<Vec<_>>();",
    '    {i} = re.compile(r"^{n}\\s+(\\d{{d}})\\.{n}$")',
    "    assert {g}.{i} == {d}",
    "    }",
    "}",
    "",
    "",
)
LOG = (
    "tests/{n}/test_{i}.py::test_{v}_{g} PASSED [{d} ms]",
    "src/{n}/{i}.py:{d}:    {g} = {v}_{n}({i})",
    'INFO {n}.{n} {v} {g} {n}_id={d} {n}="{i}" took {d}ms',
    '  File "src/{n}/{g}.py", line {d}, in {v}_{n}',
    "-rw-r--r-- 1 dev dev {d} src/{n}/{g}_{i}.ts",
    "warning: unused {n} `{g}` in {t}::{v}_{n} at line {d}",
    "\x1b[32mok\x1b[0m {d} - {v}s the {n} of {g} when the {n} is empty",
)
PROSE = (
    "The {n} in `{g}` does not {v} its {n} when the {n} is empty.",
    "Please {v} the {n} first, then {v} each {n} in {g}.",
    "I will {v} `{i}` so that the {n} can {v} the {n}.",
    'That leaves {d} {n}s marked "{n}" after we {v} {g}.',
    "Why would {t} {v} a {n} that no {n} has seen?",
    "Each " + COMMON_WORD + " has to {v} the {n} before {g} can {v} it.",
    "\n\n- **{t}**: {v} the {n} and keep `{i}` as it is.",
    "It looks safe to {v} {g}, since only the {n} depends on that {n}.",
)
NON_ASCII = (
    "größere Einträge zuerst prüfen",
    "déjà vérifié → rien à écrire",
    "先检查缓存再写入文件",
    "この値は後で更新する",
    "повторить после ошибки",
    "✓ done — nothing left 🎉",
)
GAPS = "\x01\x02\x03"
SLOT = re.compile(r"\{([nvitdg])\}")


@cache
def _pool(templates: tuple[str, ...], seed: int) -> list[str]:
    rng = Random(f"{seed} {templates[0]}")
    pick = rng.choice
    fillers = {
        "n": lambda: pick(NOUNS),
        "v": lambda: pick(VERBS),
        "i": lambda: f"{pick(NOUNS)}_{pick(NOUNS)}",
        "t": lambda: pick(NOUNS).title() + pick(NOUNS).title(),
        "d": lambda: str(int(2 ** (rng.random() * 12))),
        "g": lambda: pick(GAPS),
    }
    return [SLOT.sub(lambda slot: fillers[slot[1]](), pick(templates)) for _ in range(POOL_LINES)]


class Author:
    """Writes the texts and ids of one session. Sizes are in bytes, and approximate."""

    def __init__(self, rng: Random, seed: int) -> None:
        self.rng = rng
        self._code, self._log, self._prose = (_pool(kind, seed) for kind in (CODE, LOG, PROSE))

    def size(self, mean: float) -> int:
        """Mostly under the mean, and now and then many times it."""
        return int(mean * self.rng.lognormvariate(-0.5, 1.0))

    def name(self) -> str:
        bits = self.rng.getrandbits(30)
        noun = NOUNS[(bits >> 14) % len(NOUNS)]
        return f"{SYLLABLES[bits & 127]}{SYLLABLES[bits >> 7 & 127]}_{noun}"

    def title(self) -> str:
        pick = self.rng.choice
        return f"{pick(VERBS).title()} the {pick(NOUNS)} of {self.name()}"

    def source_path(self) -> str:
        pick = self.rng.choice
        return f"src/{pick(NOUNS[:12])}/{self.name()}.{pick(('py', 'py', 'ts', 'go', 'rs'))}"

    def command(self) -> str:
        tool = self.rng.choice(("pytest -q -k", "grep -rn", "git log --oneline -S", "make"))
        return f"{tool} {self.name()}"

    def code(self, size: int) -> str:
        return self._compose(self._code, size // CODE_LINE_BYTES + 1, "\n") + "\n"

    def log(self, size: int) -> str:
        return self._compose(self._log, size // LOG_LINE_BYTES + 1, "\n")

    def prose(self, size: int) -> str:
        return self._compose(self._prose, size // SENTENCE_BYTES + 1, " ").lstrip()

    def message(self, size: int) -> str:
        text = self.prose(size)
        return f"{text} 这里的{CHINESE_WORD}还要再看看。" if self.chance(CHINESE_SHARE) else text

    def opaque(self, size: int) -> str:
        return b64encode(self.rng.randbytes(size // 4 * 3)).decode()

    def image(self, size: int) -> str:
        """Base64 of a PNG signature and noise, which compresses as badly as a real picture."""
        return "iVBORw0KGgoA" + self.opaque(size)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def token(self, prefix: str) -> str:
        return prefix + self.rng.randbytes(12).hex()

    def uuid(self) -> str:
        h = self.rng.randbytes(15).hex()
        return f"{h[:8]}-{h[8:12]}-4{h[12:15]}-a{h[15:18]}-{h[18:]}"

    def uuid7(self, time_ms: int) -> str:
        t, h = f"{time_ms:012x}", self.rng.randbytes(9).hex()
        return f"{t[:8]}-{t[8:]}-7{h[:3]}-9{h[3:6]}-{h[6:]}"

    def _compose(self, pool: list[str], count: int, separator: str) -> str:
        random = self.rng.random
        lines: list[str] = []
        for left in range(count, 0, -RUN_LINES):
            start = int(random() * (POOL_LINES - RUN_LINES))
            lines += pool[start : start + min(left, RUN_LINES)]
        if random() < min(count / 300, 0.3):
            lines[int(random() * count)] += f" # {self.rng.choice(NON_ASCII)}"
        text = separator.join(lines)
        for gap in GAPS:
            if gap in text:
                text = text.replace(gap, self.name())
        return text

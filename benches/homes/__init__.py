"""Seeded synthetic homes. The same recipe always gives the same transcripts, byte for byte."""

import hashlib
import shutil
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random

from benches.homes import claude_code, codex, projects
from benches.homes.manifest import FileCounts, Manifest, Recipe, Totals
from benches.homes.plan import Plan
from benches.homes.session import Session
from benches.homes.shapes import SHAPES
from benches.homes.text import CHINESE_WORD, COMMON_WORD, RARE_MESSAGES, RARE_WORD

__all__ = [
    "CHINESE_WORD",
    "COMMON_WORD",
    "RARE_MESSAGES",
    "RARE_WORD",
    "SHAPES",
    "Manifest",
    "ensure",
]

MARKER = ".generated-by-benches"
WRITERS = {"claude-code": claude_code.write, "codex": codex.write}


def ensure(home: Path, shape: str, scale: float = 1.0, seed: int = 1) -> Manifest:
    """Generates `home`, unless it already holds exactly this recipe."""
    home = home.resolve()
    recipe = Recipe(shape, scale, seed, str(home), _source_digest())
    manifest = Manifest.load(home)
    if manifest is None or manifest.recipe != recipe:
        _claim(home)
        manifest = _generate(home, recipe)
        manifest.save(home)  # Last, so that an interrupted run is never taken for a whole one.
    return manifest


def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def _claim(home: Path) -> None:
    """Empties `home`, but only if an earlier run made it: it could be somebody's real one."""
    if (home / MARKER).exists():
        shutil.rmtree(home)
    elif home.exists() and any(home.iterdir()):
        raise FileExistsError(f"{home} is not empty, and the generator did not make it")
    home.mkdir(parents=True, exist_ok=True)
    (home / MARKER).touch()


def _generate(home: Path, recipe: Recipe) -> Manifest:
    rng = Random(f"{recipe.seed} {recipe.shape}")
    plans = SHAPES[recipe.shape](rng, recipe.scale)
    for plan in rng.choices(plans, k=RARE_MESSAGES):
        plan.rare_messages += 1
    for name in {plan.project for plan in plans}:
        projects.create(home / "work" / name, recipe.seed)

    write = partial(_write, home, recipe.seed)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        written = pool.map(write, range(len(plans)), plans, chunksize=len(plans) // 200 + 1)
        files = sorted((file for group in written for file in group), key=lambda file: file.path)

    sizes: Counter[str] = Counter()
    for file in files:
        sizes[file.cwd] += file.bytes
    totals = Totals(
        len(files),
        sizes.total(),
        sum(file.records for file in files),
        sum(file.tool_calls for file in files),
    )
    project, _ = sizes.most_common()[len(sizes) // 2]
    return Manifest(recipe, totals, project, files)


def _write(home: Path, seed: int, index: int, plan: Plan) -> list[FileCounts]:
    session = Session(plan, home, seed, index)
    WRITERS[plan.client](session)
    return session.files

"""The project folders that sessions ran in: each a small Git repository."""

import os
import subprocess
from pathlib import Path
from random import Random

from benches.homes.text import Author

SOURCE_FILES = 20


def create(folder: Path, seed: int) -> None:
    author = Author(Random(f"{seed} {folder.name}"), seed)
    for _ in range(SOURCE_FILES):
        path = folder / author.source_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(author.code(author.size(3000)), encoding="utf-8")
    # Nobody's own Git settings or hooks apply, and the commit's id follows from the seed.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        environment[f"GIT_{role}_NAME"] = "Dev"
        environment[f"GIT_{role}_EMAIL"] = "dev@example.com"
        environment[f"GIT_{role}_DATE"] = "2025-01-01T00:00:00Z"
    for command in ("init -q -b main", "add .", "commit -q -m Start"):
        subprocess.run(["git", *command.split()], cwd=folder, env=environment, check=True)

"""Makes rust/core/src/secrets/betterleaks.tsv from a release of betterleaks.

go mod download -json github.com/betterleaks/betterleaks@VERSION
python tools/import_secret_rules.py DIR  # The "Dir" that the first command prints.
"""

import re
import shutil
import sys
import tomllib
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "rust/core/src/secrets"

PUBLIC = re.compile(r"-(client|access|api)-id$|-(pub|public|pub-api)-key$|^posthog-project-")
"""Identifiers and publishable keys, which nobody needs to rotate."""
REPLACED = re.compile(r"generic-|curl-|private-key$|mongodb-connection|gcp-(service|application)")
"""These lean on a filter expression or take a whole document. own_rules.rs has their place."""
TOO_WIDE = {"kubernetes-secret-yaml", "sidekiq-secret", "sidekiq-sensitive-url"}
TOO_SHORT = {"dropbox-api-token"}
WHOLE_MATCH = {"microsoft-teams-webhook"}
"""Their groups only repeat a part of the secret."""


def is_wanted(rule: dict) -> bool:
    if rule.get("skipReport") or "path" in rule or rule["id"] in TOO_WIDE | TOO_SHORT:
        return False
    return not (PUBLIC.search(rule["id"]) or REPLACED.match(rule["id"]))


def row(rule: dict) -> str:
    group = "-" if rule["id"] in WHOLE_MATCH else str(rule.get("secretGroup", 0))
    cells = [rule["id"], group, rule["regex"], *rule["keywords"]]
    assert all(cell.isprintable() for cell in cells), rule["id"]
    return "\t".join(cells)


def main(release: Path) -> None:
    rules = tomllib.loads((release / "config/betterleaks.toml").read_text())["rules"]
    lines = [
        f"# From config/betterleaks.toml of github.com/betterleaks/{release.name}.",
        "# MIT licence: see LICENSE-betterleaks. Made by tools/import_secret_rules.py.",
        "# Columns: id, the secret's group (0: the first; -: the match), regex, keywords.",
        *map(row, filter(is_wanted, rules)),
    ]
    (TARGET / "betterleaks.tsv").write_text("\n".join(lines) + "\n")
    shutil.copyfile(release / "LICENSE", TARGET / "LICENSE-betterleaks")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

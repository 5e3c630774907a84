"""Where a project's handoffs and its context pack are kept."""

import uuid
from urllib.parse import quote

from recover_fast.continuity.matching import Matcher
from recover_fast.system.home import state_path

HANDOFFS = "handoffs"
PACKS = "context-packs"


def names_of(matcher: Matcher) -> list[str]:
    """Its id, then one that is made from each of its paths, for while it was not set up."""
    paths = (matcher.root, *matcher.history.vacated_paths(matcher.root))
    urls = (f"file://{quote(path, errors='surrogateescape')}" for path in paths)
    by_path = [str(uuid.uuid5(uuid.NAMESPACE_URL, url)) for url in urls]
    return [matcher.id, *by_path] if matcher.id else by_path


def shelves_of(matcher: Matcher, kind: str) -> list[str]:
    """New things go to the first."""
    return [state_path(kind, name) for name in names_of(matcher)]


def everything_of(matcher: Matcher) -> list[str]:
    return [*shelves_of(matcher, HANDOFFS), *shelves_of(matcher, PACKS)]

"""Strings that a reader does not want come empty, and nothing else changes."""

import json

from hypothesis import given
from hypothesis import strategies as st

from recover_fast import Settings
from recover_fast.system.folds import Facts
from recover_fast.system.native import RecordStream

UNREAD = ("a", "b.a", "b.c[].a", "c[]", "c[].b.a")
KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.none() | st.integers(0, 9) | st.text('x"\\\né😀', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


def emptied(value, path=""):
    if isinstance(value, dict):
        return {key: emptied(v, f"{path}.{key}".lstrip(".")) for key, v in value.items()}
    if isinstance(value, list):
        return [emptied(element, f"{path}[]") for element in value]
    return "" if isinstance(value, str) and path in UNREAD else value


@given(records=st.lists(st.dictionaries(KEYS, VALUES), max_size=4), ascii_only=st.booleans())
def test_only_the_named_strings_are_emptied(tmp_path_factory, records, ascii_only):
    path = tmp_path_factory.mktemp("unread") / "a.jsonl"
    lines = [json.dumps(record, ensure_ascii=ascii_only).encode() for record in records]
    for separator in (b"\n", b""):  # Glued records are salvaged.
        path.write_bytes(separator.join(lines) + b"\n")
        stream = RecordStream(str(path), Facts, Settings.load(), unread=UNREAD)
        read = b"".join(batch for batch, _ in stream).splitlines()
        assert list(map(json.loads, read)) == list(map(emptied, records))

"""Whatever is wrong with the vault, the sessions on the disk can still be used."""

import shutil

import pytest

from tests.archiving.homes import VAULT, age, export, old_session
from tests.support import write


@pytest.mark.parametrize("name", ["store", "manifest.jsonl"])
def test_other_commands_go_on(home, cli, tmp_path, name):
    live, gone = old_session(home), old_session(home, 2)
    age(home, 25)
    export()
    gone.unlink()
    if name == "store":
        shutil.rmtree(home / VAULT / name)
    write(home / VAULT / name, b"\xff\0 not ours")
    for command in (["list"], ["check"], ["search", "cart"], ["show", live.stem]):
        is_partial = (name, command[0]) == ("store", "search")  # It says what it could not read.
        assert live.stem in str(cli.json(*command, code=int(is_partial)))

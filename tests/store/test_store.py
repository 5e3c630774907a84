"""The store gives back exactly what it was given, or says that it cannot."""

import hashlib
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from recover_fast.system.store import NotStored, Store
from tests.support import FIXTURES, PROJECT, unchanged, write

MIB = 1 << 20
ADD = """
import sys
from recover_fast.system.store import Store
Store(sys.argv[1]).add_files(sys.argv[2:])
"""


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


def add(folder, *contents):
    return Store(str(folder)).add_bytes(contents)


def read(folder, content):
    return b"".join(Store(str(folder)).read(sha256(content)))


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 4
    path.write_bytes(data)


def test_files_of_every_awkward_size_come_back(folder, tmp_path):
    edges = (16 << 10, 256 << 10, 2 * MIB, 16 * MIB)
    sizes = [0, 1, *(edge + step for edge in edges for step in (-1, 0, 1))]
    contents = [noise(size, size) for size in sizes] + [bytes(5 * MIB), bytes(256 << 10)]
    paths = [str(write(tmp_path / str(n), content)) for n, content in enumerate(contents)]

    stored = Store(str(folder)).add_files(paths)

    assert [(each.sha256, each.size) for each in stored] == [(sha256(c), len(c)) for c in contents]
    assert all(read(folder, content) == content for content in contents)
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_grown_file_and_a_shifted_copy_cost_only_what_is_new(folder):
    first = noise(6 * MIB)
    add(folder, first)

    later = [first + b"one more line\n", b"a new header" + first, first]
    grown, shifted, same = add(folder, *later)

    assert max(grown.new_bytes, shifted.new_bytes) < MIB // 2
    assert same.new_bytes == 0
    assert size_of(folder) < 7 * MIB
    assert [read(folder, content) for content in later] == later


def test_thousands_of_small_contents_share_a_pack(folder):
    contents = [b"the same opening words " * 20 + b"%d" % number for number in range(5000)]
    hashes = [each.sha256 for each in add(folder, *contents)]

    assert len(list(folder.glob("*.pack"))) == 1
    assert Store(str(folder)).damaged(hashes) == []


def test_one_unreadable_file_stops_no_other(folder, tmp_path):
    good = write(tmp_path / "good", "text")
    (tmp_path / "link").symlink_to(good)
    os.mkfifo(tmp_path / "fifo")
    names = ("absent", "link", "fifo", "good")

    results = Store(str(folder)).add_files([str(tmp_path / name) for name in names])

    assert [isinstance(result, NotStored) for result in results] == [True, True, True, False]


def test_reading_creates_nothing(folder, tmp_path):
    with unchanged(tmp_path):
        store, hashes = Store(str(folder)), [sha256(b"x"), "no hash"]
        assert store.missing(hashes) == store.damaged(hashes) == hashes
        with pytest.raises(OSError, match="damaged or missing"):
            read(folder, b"x")


@pytest.mark.parametrize("seed", range(30))
def test_a_flipped_bit_never_gives_wrong_bytes_and_adding_again_heals_it(folder, seed):
    contents = [noise(300_000), b"short", noise(40_000).hex().encode()]
    hashes = [each.sha256 for each in add(folder, *contents)]
    [pack] = folder.glob("*.pack")
    flip(pack, random.Random(seed).randrange(600 if seed % 2 else pack.stat().st_size))

    damaged = Store(str(folder)).damaged(hashes)
    for content in contents:
        if sha256(content) in damaged:
            with pytest.raises(OSError, match="damaged"):
                read(folder, content)
        else:
            assert read(folder, content) == content

    assert set(damaged) <= set(Store(str(folder)).missing(hashes))
    add(folder, *contents)
    assert Store(str(folder)).damaged(hashes) == Store(str(folder)).missing(hashes) == []


def test_what_precedes_the_damage_in_a_pack_is_still_read(folder):
    first, second = noise(MIB).hex().encode(), noise(MIB, 1).hex().encode()
    add(folder, first + second)
    add(folder, first)
    largest = max(folder.glob("*.pack"), key=os.path.getsize)
    os.truncate(largest, largest.stat().st_size - 1000)

    hashes = [sha256(first), sha256(first + second)]
    assert Store(str(folder)).damaged(hashes) == hashes[1:]


def test_a_missing_pack_is_noticed_without_reading(folder):
    old = noise(MIB)
    add(folder, old)
    [pack] = folder.glob("*.pack")
    [grown] = add(folder, old + b"more")
    pack.unlink()

    assert Store(str(folder)).missing([grown.sha256]) == [grown.sha256]


def test_keeping_some_contents_frees_the_rest_and_spares_what_they_share(folder):
    shared, secret = noise(MIB), noise(2 * MIB, 1)
    add(folder, shared + secret, shared + b"kept")
    stale = Store(str(folder))

    Store(str(folder)).keep_only([sha256(shared + b"kept")])

    assert read(folder, shared + b"kept") == shared + b"kept"
    assert size_of(folder) < 1.1 * MIB
    assert stale.add_bytes([secret])[0].new_bytes == len(secret)
    Store(str(folder)).keep_only([])
    assert size_of(folder) == 0


def test_two_writers_and_a_killed_one_lose_nothing(folder, tmp_path):
    contents = [noise(20 * MIB, seed) for seed in range(3)]
    paths = [write(tmp_path / str(n), content) for n, content in enumerate(contents)]

    def start(*chosen):
        return subprocess.Popen([sys.executable, "-c", ADD, folder, *chosen])

    killed = start(*paths)
    while killed.poll() is None and not any(folder.glob("*.*")):
        time.sleep(0.001)
    killed.send_signal(signal.SIGKILL)
    killed.wait()
    writers = [start(*paths[:2]), start(*paths[1:])]

    assert [writer.wait() for writer in writers] == [0, 0]
    assert Store(str(folder)).damaged([sha256(content) for content in contents]) == []
    assert {path.suffix for path in folder.iterdir()} == {"", ".pack"}


def test_a_pack_of_a_newer_format_is_refused(folder):
    add(folder, b"text")
    [pack] = folder.glob("*.pack")
    flip(pack, 12)
    data = pack.read_bytes()
    pack.rename(folder / f"{sha256(data[: 8 + int.from_bytes(data[4:8], 'little')])}.pack")

    with pytest.raises(OSError, match="newer recover-fast"):
        Store(str(folder))


def test_the_script_in_the_manual_reads_old_and_new_packs(folder, tmp_path):
    shutil.copytree(FIXTURES / "journal-1/store", folder)
    content = noise(MIB)
    add(folder, content)
    script = re.search(r"```python\n(.*?)```", (PROJECT / "docs/formats.md").read_text(), re.S)[1]
    wanted = [sha256(content), *re.findall(r'"before": {"sha256": "(\w+)"', sample_entry())]

    for name in wanted:
        command = [sys.executable, write(tmp_path / "restore.py", script), folder, name]
        assert sha256(subprocess.run(command, capture_output=True, check=True).stdout) == name
    assert len(wanted) == 3


def sample_entry():
    return next(Path(FIXTURES, "journal-1/changes").iterdir()).read_text()


def test_a_content_matches_only_the_very_same_file(folder, tmp_path):
    content = noise(18 * MIB) + noise(MIB)
    add(folder, content, b"")

    def matches(stored, found):
        return Store(str(folder)).matches([sha256(stored)], [str(write(tmp_path / "f", found))])

    assert matches(content, content)
    assert matches(b"", b"")
    assert not any(matches(content, c) for c in (content[:-1], content + b"?", content[:-1] + b"?"))
    assert not matches(b"absent", b"absent")
    flip(max(folder.glob("*.pack"), key=os.path.getsize), -100)
    assert not matches(content, content)
    add(folder, content)
    assert matches(content, content)

import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import recover_fast
from recover_fast import Settings
from tests.finding.transcripts import chat, claude_session
from tests.support import write


def titles_and_files_read(**options):
    read = [0]
    settings = Settings.load(progress=lambda _, files, __: read.append(files), **options)
    return sorted(s.title for s in recover_fast.list_sessions(settings=settings)), max(read)


@pytest.fixture
def cache(home):
    """The cache file of a home with two sessions."""
    claude_session(home, 1, chat("one"))
    claude_session(home, 2, chat("two"))
    time.sleep(0.1)  # A file changed a moment ago is never trusted.
    assert titles_and_files_read() == (["one", "two"], 2)
    (file,) = (home / ".cache/recover-fast/scans").iterdir()
    return file


def test_only_what_changed_is_read_again_even_if_size_and_mtime_did_not(home, cache):
    assert titles_and_files_read() == (["one", "two"], 0)
    path = claude_session(home, 3, chat("old"))
    time.sleep(0.1)
    assert titles_and_files_read() == (["old", "one", "two"], 1)
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"old", b"new"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert titles_and_files_read() == (["new", "one", "two"], 1)
    path.unlink()
    assert titles_and_files_read() == (["one", "two"], 0)
    assert b"new" not in cache.read_bytes()


def test_it_is_private(cache):
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: b"", lambda data: data.replace(b"one", b"owe")],
)
def test_damage_costs_only_time(damage, cache):
    cache.write_bytes(damage(cache.read_bytes()))
    assert titles_and_files_read() == (["one", "two"], 2)
    assert titles_and_files_read() == (["one", "two"], 0)


def test_a_cache_that_cannot_be_written_costs_only_time(home, cli):
    claude_session(home, 1, chat("one"))
    write(home / ".cache", "a file where the folder should be")
    done = cli.run("list")
    assert ("one" in done.stdout, done.stderr) == (True, "")


def test_no_cache_neither_reads_nor_writes_it(home, cache, cli):
    assert titles_and_files_read(cache=False) == (["one", "two"], 2)
    cache.unlink()
    cli.run("list", "--no-cache")
    assert not any(cache.parent.iterdir())


def test_processes_may_share_it(home, cache, cli):
    def add_and_list(number):
        claude_session(home, number, chat(f"n{number}"))
        return f"n{number}" in [s["title"] for s in cli.json("list")["sessions"]]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(add_and_list, range(10, 22)))
    assert list(cache.parent.iterdir()) == [cache]
    assert len(titles_and_files_read()[0]) == 14

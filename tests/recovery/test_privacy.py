"""Redaction takes what is secret or local, and leaves prose alone."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from recover_fast.sessions.privacy import redact, redact_secrets, shareable_remote, shareable_text

BODY = "a1B2c3D4e5F6g7H8"


@pytest.mark.parametrize(
    "template",
    [
        *(
            f"use {prefix}{{}} now"
            for prefix in ("sk-ant-", "sk-", "sk-proj-", "xoxb-", "ghp_", "ya29.")
        ),
        "密钥sk-{}",
        "eyJhbGciOi.eyJzdWIi.{}",
        "Bearer {}",
        "Authorization: Basic {}",
        'authorization: Digest username="a", response="{}"',
        "Set-Cookie: a=b; c={}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\n{}",
        "DB_PASSWORD={}",
        '"api_key": "two {}"',
        "AWS_SECRET_ACCESS_KEY = {}",
        "token=[REDACTED]{}",
        "postgres://ada:p@{}@db/shop",
    ],
)
def test_a_secret_is_removed(template):
    cleaned = redact_secrets(template.format(BODY))
    assert BODY not in cleaned
    assert "[REDACTED]" in cleaned


@pytest.mark.parametrize(
    "text",
    [
        "task-management-service and risk-assessment-module",
        "Bearer tokens guard /api/v1/orders, and/or https://example.com/home/docs",
        "input_tokens: 12, about ~5/day",
        "agent-5b1f0c52-7d3e-4a86-9c41-2e8a6f0d7b13.jsonl",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "/homework/answers 商店\tcafé\nsecond line",
    ],
)
def test_prose_survives(text):
    assert shareable_text(text, 800) == text


@pytest.mark.parametrize(
    "path",
    [
        "/home/ada/x",
        "C:/Users/ada",
        r"c:\Users\ada",
        r"\\server\ada",
        "~/ada",
        "~ada/x",
        "file:///ada",
        "/Users/Ada King/code",
        "/data/my shop/ada",
    ],
)
def test_a_local_path_is_removed(path):
    cleaned = shareable_text(f"cwd:{path} (在{path}) then", 800, ["/data/my shop"])
    assert cleaned == "cwd:[LOCAL_PATH_REDACTED] (在[LOCAL_PATH_REDACTED]) then"


def test_a_long_random_word_is_removed():
    assert redact(f"id {BODY}iJ9kLmN0pQrStUvWx.") == "id [REDACTED_HIGH_ENTROPY]"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ada:p@ss@host:8443/a/b.git?token=x#y", "https://host:8443/a/b.git"),
        ("ssh://git@[::1]/a", "ssh://[::1]/a"),
        ("git@host:a/b.git", "host:a/b.git"),
        ("../sibling", "[LOCAL_REMOTE_REDACTED]"),
        (r"C:\repos\a", "[LOCAL_REMOTE_REDACTED]"),
        ("file:///srv/a", "[LOCAL_REMOTE_REDACTED]"),
        ("https://ada:123/x@host/a", "[REDACTED_REMOTE]"),
        ("ext::run-me", "[REDACTED_REMOTE]"),
        ("ftp://host/a", "[REDACTED_REMOTE]"),
    ],
)
def test_a_remote_keeps_only_its_address(url, shown):
    assert shareable_remote(url) == shown


PIECES = (
    "token",
    ":",
    "=",
    " ",
    "\n",
    "\0",
    '"',
    "sk-",
    BODY,
    "/home/",
    "Cookie:",
    "Bearer ",
    "://",
    "@",
)


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join),
    st.integers(1, 60),
)
@example("token: hunter2 and more", 12)
def test_shareable_text_fits_and_holds_nothing_more_to_redact(text, limit):
    cleaned = shareable_text(text, limit)
    assert len(cleaned) <= limit
    assert redact_secrets(cleaned) == shareable_text(cleaned, limit) == cleaned

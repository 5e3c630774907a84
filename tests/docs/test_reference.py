"""The pages agree with the program, and with one another."""

import re
import shlex

import click
import pytest

import recover_fast
from recover_fast import Settings
from recover_fast.cli import main
from tests.docs.pages import PAGES, anchors, code_spans, fenced, links, name_of
from tests.support import FIXTURES, PROJECT, write
from tools import command_reference as reference

COMMANDS = {reference.name_of(context): context for context in reference.commands()}
DOCS = PROJECT / "docs"


def test_the_command_reference_is_current():
    assert (DOCS / "commands.md").read_text() == reference.render(), "Run `make docs`."


@pytest.mark.parametrize("name", COMMANDS)
def test_help_ends_with_an_example_that_parses(name):
    example = shlex.split(reference.paragraphs_of(COMMANDS[name])[-1])
    start = ["recover-fast", *name.split()]
    assert example[: len(start)] == start
    COMMANDS[name].command.make_parser(COMMANDS[name]).parse_args(example[len(start) :])


def test_the_api_page_has_every_exported_name():
    named = {re.match(r"\w*", span)[0] for span in code_spans(DOCS / "api.md")}
    assert set(recover_fast.__all__) - named == set()


def test_agents_are_told_about_every_command():
    runnable = {name for name, c in COMMANDS.items() if not isinstance(c.command, click.Group)}
    assert runnable - set(code_spans(DOCS / "agents.md")) == set()


def test_the_formats_page_names_every_versioned_sample():
    named = {span.removeprefix("fixtures/") for span in code_spans(DOCS / "formats.md")}
    assert {sample.name for sample in FIXTURES.glob("*-[0-9]*")} - named == set()


def test_the_sample_config_loads(home):
    (text,) = fenced(DOCS / "configuration.md", "toml")
    config = write(home / "config.toml", text.replace("/mnt/old-laptop/home/me", str(home)))
    assert Settings.load(config=config).limits.line_bytes == 1 << 30


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_readme_links_to_every_page():
    readme = PROJECT / "README.md"
    assert set(PAGES) - {PROJECT / link.partition("#")[0] for link in links(readme)} == {readme}


# Benchmarks are named after commands, and have options of their own.
@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "benchmarks.md"], ids=name_of)
def test_a_command_is_only_given_options_that_it_has(page):
    lines = [line for block in fenced(page, "sh") for line in block.splitlines()]
    assert [text for text in (*code_spans(page), *lines) if _has_unknown_option(text)] == []


def _has_unknown_option(text):
    words = re.split(r" [#|] ", text)[0].removeprefix("recover-fast ").split()
    context = COMMANDS.get(" ".join(words[:2])) or COMMANDS.get(" ".join(words[:1]))
    if context is None:
        return text.startswith("recover-fast ") and not set(words) <= _options(click.Context(main))
    return not {word for word in words if re.fullmatch(r"--[\w-]+", word)} <= _options(context)


def _options(context):
    return {name for p in context.command.get_params(context) for name in p.opts + p.secondary_opts}

"""The XML in which a task's model calls tools, and in which the user's words are passed to it."""

import re
from collections.abc import Iterator

from msgspec import Struct

SPEAKING_TOOLS = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
    "plan_mode_response": "response",
    "act_mode_respond": "response",
}
"""Tools that only say something to the user, and the parameter that holds it."""
COMPACTING_TOOLS = ("condense", "summarize_task")
_ACTING_TOOLS = (
    "access_mcp_resource",
    "apply_patch",
    "browser_action",
    "execute_command",
    "generate_explanation",
    "inspect_site",
    "list_code_definition_names",
    "list_files",
    "load_mcp_documentation",
    "new_rule",
    "new_task",
    "read_file",
    "replace_in_file",
    "report_bug",
    "search_files",
    "use_mcp_tool",
    "use_skill",
    "use_subagents",
    "web_fetch",
    "web_search",
    "write_to_file",
)
_ELEMENTS = ("thinking", *SPEAKING_TOOLS, *COMPACTING_TOOLS, *_ACTING_TOOLS)
_PROMPT_TAGS = ("task", "feedback", "answer", "user_message")
_HOLD_ANY_TEXT = ("content", "diff", "task")
"""These may well hold their own closing tag, so they end at the last one."""

_ANY_ELEMENT = re.compile(f"<({'|'.join(_ELEMENTS)})>")
_ANY_PROMPT = re.compile(f"<({'|'.join(_PROMPT_TAGS)})>")
_ANY_PARAMETER = re.compile(r"<(\w+)>")


class Element(Struct, frozen=True):
    tag: str
    body: str
    start: int
    end: int


def assistant_elements(text: str) -> Iterator[Element]:
    return _elements(text, _ANY_ELEMENT)


def prompt_elements(text: str) -> Iterator[Element]:
    return _elements(text, _ANY_PROMPT)


def parameters(call: Element) -> dict[str, str]:
    found = _elements(call.body, _ANY_PARAMETER)
    return {each.tag: _parameter_value(each) for each in found}


def _parameter_value(element: Element) -> str:
    if element.tag in _HOLD_ANY_TEXT:  # A file's indentation is part of it.
        return element.body.removeprefix("\n")
    return element.body.strip()


def _elements(text: str, opening: re.Pattern[str]) -> Iterator[Element]:
    """This is not real XML: nothing is escaped, and a tag that is never closed is only text."""
    at = 0
    unclosed: set[str] = set()
    while opened := opening.search(text, at):
        tag, at = opened[1], opened.end()
        closing = f"</{tag}>"
        find = text.rfind if tag in _HOLD_ANY_TEXT else text.find
        if tag in unclosed or (end := find(closing, at)) < 0:
            unclosed.add(tag)
            continue
        yield Element(tag, text[at:end], opened.start(), end + len(closing))
        at = end + len(closing)

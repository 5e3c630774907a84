"""How a client tells the scanner which facts to collect from its records.

A client declares a `Facts` struct whose every field is annotated with a `Fold`:

    class MyFacts(Facts, frozen=True):
        cwds: Annotated[tuple[str, ...], distinct("cwd")]
        calls: Annotated[int, count(where("content[].type", "tool_use"))]

A path is keys joined by dots, and may cross an array, written `key[]`. A fold with such a path
runs once for each element, any other once for each record. Of several paths, the first that has a
value is used; if only some of them cross an array, the fold runs both ways.
A path through a second array runs for the inner elements, which see nothing of the outer one.
Null and "" count as absent.
"""

from enum import StrEnum
from typing import ClassVar

from msgspec import Struct, structs


class Facts(Struct, frozen=True, array_like=True, gc=False):
    """Base of the structs that the scanner fills, one for each file."""

    record_marks: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Sets of keys that only a top-level record has all of.

    A write that stops just after a colon makes the next record look like a nested value. Such an
    object is salvaged only if it has one of these sets.
    """


class Operation(StrEnum):
    FIRST = "first"
    LAST = "last"
    DISTINCT = "distinct"
    IDS = "ids"
    COUNT = "count"
    TALLY = "tally"
    # The rest are made by `system.audits`.
    LINKS = "links"
    DETOURS = "detours"
    SETBACKS = "setbacks"
    IRREGULAR = "irregular"
    LONGEST_IMAGE_SIDE = "longest_image_side"
    WEIGHT = "weight"


class Expect(StrEnum):
    TEXT = "text"
    BOOLEAN = "boolean"
    INTEGER = "integer"
    TIME = "time"
    """Text or an integer, since clients write both."""


class Test(StrEnum):
    EQUALS = "equals"
    STARTS_WITH = "starts_with"
    PRESENT = "present"
    SHORTER_THAN = "shorter_than"
    IS_ARRAY = "is_array"
    IS_OBJECT = "is_object"
    IS_WORD = "is_word"


class Condition(Struct, frozen=True):
    paths: tuple[str, ...]
    test: Test
    values: tuple[str | bool | int, ...] = ()
    negated: bool = False

    def __invert__(self) -> "Condition":
        return Condition(self.paths, self.test, self.values, not self.negated)


class Fold(Struct, frozen=True):
    operation: Operation
    paths: tuple[str, ...]
    when: tuple[Condition, ...] = ()
    expect: Expect = Expect.TEXT
    characters: int | None = None
    references: "Fold | None" = None
    turns: "Fold | None" = None

    def cut_at(self, characters: int) -> "Fold":
        """Keep only this much of a first or last text."""
        return structs.replace(self, characters=characters)


def where(path: str | tuple[str, ...], *values: str | bool) -> Condition:
    """The value at `path` is one of `values`. Write `~where(...)` for the opposite."""
    return Condition((path,) if isinstance(path, str) else path, Test.EQUALS, values)


def starts_with(path: str | tuple[str, ...], *prefixes: str) -> Condition:
    return Condition((path,) if isinstance(path, str) else path, Test.STARTS_WITH, prefixes)


def present(*paths: str) -> Condition:
    """One of `paths` has a value, of any type."""
    return Condition(paths, Test.PRESENT)


def first(*paths: str, when: tuple[Condition, ...] = (), expect: Expect = Expect.TEXT) -> Fold:
    """The first value of the expected type, or None. Text is cut at the limit for one value."""
    return Fold(Operation.FIRST, paths, when, expect)


def last(*paths: str, when: tuple[Condition, ...] = (), expect: Expect = Expect.TEXT) -> Fold:
    """The last value of the expected type, or None. Text is cut at the limit for one value."""
    return Fold(Operation.LAST, paths, when, expect)


def distinct(*paths: str, when: tuple[Condition, ...] = (), expect: Expect = Expect.TEXT) -> Fold:
    """An identity field's values, in order of appearance. A wrong type is a violation."""
    return Fold(Operation.DISTINCT, paths, when, expect)


def ids(*paths: str, when: tuple[Condition, ...] = ()) -> Fold:
    """Like `distinct`, under the much higher cap for tool ids."""
    return Fold(Operation.IDS, paths, when)


def count(*when: Condition) -> Fold:
    """How many records, or array elements, meet every condition."""
    return Fold(Operation.COUNT, (), when)


def tally(*paths: str, when: tuple[Condition, ...] = ()) -> Fold:
    """How often each text value occurs, as a dict. Values past the cap are left out."""
    return Fold(Operation.TALLY, paths, when)

"""Folds that judge a file as a whole. They are declared like those of `system.folds`."""

from msgspec import Struct

from recover_fast.system.folds import Condition, Fold, Operation, Test


class Links(Struct, frozen=True, array_like=True, gc=False):
    repeated: int
    """Ids that were given before."""
    unknown: int
    """References to an id that no earlier record gave."""
    unreferenced: int
    """Ids to which no later record refers."""
    late: int
    """References in another turn than the one that gave the id."""


def links(given: Fold, references: Fold, turns: Fold | None = None) -> Fold:
    """How the values of two `ids` folds fit together, as `Links`.

    A new turn starts whenever the value of `turns` changes.
    """
    return Fold(Operation.LINKS, given.paths, given.when, references=references, turns=turns)


def detours(given: Fold, references: Fold) -> Fold:
    """How many references are not to the id that was given just before."""
    return Fold(Operation.DETOURS, given.paths, given.when, references=references)


def setbacks(path: str) -> Fold:
    """How many values are no integer, or none greater than the one before."""
    return Fold(Operation.SETBACKS, (path,))


def irregular() -> Fold:
    """How many records follow a BOM, hold a lone surrogate, or end in anything but a line feed."""
    return Fold(Operation.IRREGULAR, ())


def longest_image_side(*when: Condition) -> Fold:
    """In pixels, of any base64 picture under a key `data`, at any depth, in these records."""
    return Fold(Operation.LONGEST_IMAGE_SIDE, (), when)


def weight(*when: Condition) -> Fold:
    """The bytes of the records that meet every condition."""
    return Fold(Operation.WEIGHT, (), when)


def shorter_than(path: str, characters: int) -> Condition:
    """The value is a text of at least one character, and fewer than `characters`."""
    return Condition((path,), Test.SHORTER_THAN, (characters,))


def is_array(path: str) -> Condition:
    return Condition((path,), Test.IS_ARRAY)


def is_object(path: str) -> Condition:
    return Condition((path,), Test.IS_OBJECT)


def is_word(path: str) -> Condition:
    """The value is a text of ASCII letters, digits, `_` and `-`, written without escapes."""
    return Condition((path,), Test.IS_WORD)

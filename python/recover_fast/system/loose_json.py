"""JSON documents as other programs, and people's editors, save them."""

import codecs
from typing import Any

import msgspec

from recover_fast.system.files import read_regular
from recover_fast.system.native import repair_json


def load_json(data: bytes, shape: Any = Any) -> Any:
    """Decode a whole document, BOM, UTF-16 and lone surrogates allowed. Raises only ValueError."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    try:
        return msgspec.json.decode(repair_json(data), type=shape)
    except RecursionError as error:
        raise ValueError("JSON is nested too deeply") from error
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error


def optional_object(path: str, limit: int) -> dict[str, Any]:
    """The object in a file that can be done without. Empty if it is missing, damaged or too big."""
    try:
        fields: dict[str, Any] = load_json(read_regular(path, limit).data, dict)
    except (OSError, ValueError):
        return {}
    return fields

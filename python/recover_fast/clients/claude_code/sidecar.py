"""`agent-<id>.meta.json`, which names the tool call that started a subagent."""

import errno
import hashlib

from recover_fast.clients.evidence import Sidecar, SidecarStatus
from recover_fast.system.files import current_stamp, read_regular
from recover_fast.system.loose_json import load_json
from recover_fast.system.settings import Settings


def read_sidecar(transcript_path: str, settings: Settings) -> Sidecar:
    path = f"{transcript_path.removesuffix('.jsonl')}.meta.json"
    try:
        contents = read_regular(path, settings.recovery_limits.sidecar_bytes)
    except FileNotFoundError:
        return Sidecar(path, SidecarStatus.MISSING)
    except OSError as error:
        too_large = error.errno == errno.EFBIG
        status = SidecarStatus.SIZE_LIMIT if too_large else SidecarStatus.READ_ERROR
        return Sidecar(path, status, current_stamp(path))

    digest = hashlib.sha256(contents.data).hexdigest() if contents.stable else None
    read = (contents.stamp, contents.stable, digest)
    try:
        document = load_json(contents.data)
    except ValueError:
        return Sidecar(path, SidecarStatus.INVALID_JSON, *read)
    if not isinstance(document, dict):
        return Sidecar(path, SidecarStatus.INVALID_SCHEMA, *read)
    call = document.get("toolUseId", document.get("tool_use_id"))
    if call is not None and not (
        isinstance(call, str) and call.isprintable() and len(call) <= settings.limits.tool_id_chars
    ):
        return Sidecar(path, SidecarStatus.INVALID_SCHEMA, *read)
    parent = document.get("parentAgentId")
    return Sidecar(
        path,
        SidecarStatus.OK,
        *read,
        tool_use_id=call if call and contents.stable else None,
        parent_agent_id=parent if isinstance(parent, str) else None,
    )

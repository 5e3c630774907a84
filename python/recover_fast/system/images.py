"""What an image is, to judge by its bytes."""

import base64

RASTER_TYPES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}


def raster_type(data: str) -> str | None:
    """The media type of a base64 PNG, JPEG, GIF or WebP. Raises ValueError if it is not base64."""
    start = base64.b64decode(data[:16])
    return next((kind for magic, kind in RASTER_TYPES.items() if start.startswith(magic)), None)

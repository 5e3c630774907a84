"""Keeps out the images for which an API would refuse every later request."""

from recover_fast.clients.writing import Tally
from recover_fast.model import Event, Image
from recover_fast.system.images import RASTER_TYPES, raster_type
from recover_fast.system.layout import image_size
from recover_fast.system.limits import LONGEST_IMAGE_SIDE

LEFT_OUT = "[An image was left out.]"
_MOST_CHARACTERS = 5 * 1024 * 1024


def text_and_images(
    event: Event, tally: Tally, *, inline: bool, linked: bool
) -> tuple[str, tuple[Image, ...]]:
    """The text gains a note for each image that has to stay behind."""
    notes, kept = [], []
    for image in event.images:
        if image.url and not (inline and linked):
            tally.changed["images_as_links"] += 1
            notes.append(f"[Image: {image.url}]")
        elif usable := inline and _usable(image):
            kept.append(usable)
        else:
            tally.dropped["images_unusable" if inline else "images"] += 1
            notes.append(LEFT_OUT)
    return "\n".join(filter(None, [event.text, *notes])), tuple(kept)


def _usable(image: Image) -> Image | None:
    """With the media type that its bytes have: the APIs refuse any other."""
    if image.url:
        return image
    try:
        media_type = raster_type(image.base64) or image.media_type.lower()
    except ValueError:
        return None
    if media_type not in RASTER_TYPES.values() or not 0 < len(image.base64) <= _MOST_CHARACTERS:
        return None
    if max(image_size(image.base64) or (0,)) > LONGEST_IMAGE_SIDE:
        return None
    return Image(media_type, image.base64)

"""The names under which the first release stored a volume, so that adding it again fetches only what is missing.

That release named the download directory by a hash of the image URLs that it derived from the manifest, and did not
number canvases without an image. This module reproduces that derivation, defects included, and must not be corrected.
None of these URLs is requested.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

from examiner.pages.readers.iiif.json_ld import STRUCTURE_ERRORS, extract_text, to_list

_LONGER_SIDE_PIXELS = 3000


@dataclass(frozen=True)
class LegacyNaming:
    """The download directory and file names that the first release used for one manifest."""

    directory_name: str
    file_name_prefixes: tuple[str, ...]  # one per canvas, in natural sort order


def compute_legacy_naming(canvases: list[Any]) -> LegacyNaming | None:
    """Return None if the first release refused a manifest with these `canvases`."""
    records = []
    prefixes = []
    try:
        for number, canvas in enumerate(canvases, 1):
            if image := _find_image(canvas):
                urls = _derive_format_1_urls(image)
                records.append(f"Leaf(label={extract_text(canvas.get('label'))!r}, addresses={urls!r})")
                prefixes.append(f"{len(records):04}")
            else:
                prefixes.append(f"{len(records):04}-{number}")
    except STRUCTURE_ERRORS:
        return None
    tuple_repr = f"({records[0]},)" if len(records) == 1 else f"({', '.join(records)})"
    return LegacyNaming(hashlib.sha256(tuple_repr.encode()).hexdigest()[:12], tuple(prefixes))


def _find_image(canvas: dict[str, Any]) -> dict[str, Any] | None:
    annotations = canvas.get("images") or [item for page in canvas.get("items", []) for item in page.get("items", [])]
    for annotation in annotations:
        for body in to_list(annotation.get("resource") or annotation.get("body")):
            option = body.get("default") or (body["items"][0] if body.get("type") == "Choice" else body)
            image = option.get("full") or option.get("source") or option
            if "Image" in str(image.get("type") or image.get("@type", "Image")):
                return {"width": canvas.get("width"), "height": canvas.get("height"), **image}
    return None


def _derive_format_1_urls(image: dict[str, Any]) -> tuple[str, ...]:
    """Return the URLs that format 1 derived for `image`: downscaled if it is large, full size, then its id."""
    urls = []
    for service in to_list(image.get("service"))[:1]:
        base_url = str(service.get("id") or service["@id"]).removesuffix("/info.json").rstrip("/")
        description = str(service)
        quality = "native" if "image/1" in description or "image-api/1" in description else "default"
        full_size = "max" if "ImageService3" in description or "image/3" in description else "full"
        width = int(image["width"] or 0)
        longer_side = max(width, int(image["height"] or 0))
        if longer_side > _LONGER_SIDE_PIXELS and "level0" not in description:
            urls.append(f"{base_url}/full/{width * _LONGER_SIDE_PIXELS // longer_side},/0/{quality}.jpg")
        urls.append(f"{base_url}/full/{full_size}/0/{quality}.jpg")
    return tuple(dict.fromkeys([*urls, str(image.get("id") or image.get("@id"))]))

"""Parse IIIF Presentation 2 and 3 manifests into canvases and their images."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.pages import limits
from examiner.pages.readers.iiif.format_1_names import LegacyNaming, compute_legacy_naming
from examiner.pages.readers.iiif.json_ld import (
    STRUCTURE_ERRORS,
    Size,
    extract_text,
    get_id,
    get_size,
    get_type,
    load_json,
    to_list,
)
from examiner.pages.readers.iiif.selector import FULL_IMAGE, Selector, parse_fragment, parse_selector

_NIL_IDS = ("rdf:nil", "http://www.w3.org/1999/02/22-rdf-syntax-ns#nil")
_SERVICE_TYPE_KEYS = ("type", "@type", "@context", "profile", "protocol")
_IMAGE_SERVICE_PATTERN = re.compile(r"ImageService|api/image|image-api|level[012]")

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImageResource:
    """One image that is painted on a canvas."""

    url: str  # of a static rendition, which may be a thumbnail; may be empty if there is a service
    size: Size | None  # of the full image, as the manifest declares it
    service: dict[str, Any] | None  # the manifest's description of the Image API service
    selector: Selector = FULL_IMAGE
    target_size: Size | None = None  # of the part of the canvas that the image covers, in canvas units


@dataclass(frozen=True)
class Canvas:
    """One page of a manifest."""

    number: int  # 1-based, among all canvases
    label: str
    images: tuple[ImageResource, ...]  # the one that covers most of the canvas first
    problem: str = ""  # why `images` is empty


@dataclass(frozen=True)
class Manifest:
    """One volume."""

    label: str
    attribution: str
    canvases: tuple[Canvas, ...]  # in reading order, whatever the viewing direction
    right_to_left: bool
    legacy_naming: LegacyNaming | None


def parse_manifest(content: bytes) -> Manifest:
    """Parse a manifest. A defect in one canvas is recorded in its `problem`; any other raises ExaminerError."""
    try:
        return _parse_document(load_json(content))
    except ValueError as error:
        raise ExaminerError(f"This is not a usable IIIF manifest: {error}.") from error
    except STRUCTURE_ERRORS as error:
        raise ExaminerError("This is not a IIIF Presentation 2 or 3 manifest.") from error


def _parse_document(document: dict[str, Any]) -> Manifest:
    if "Collection" in get_type(document):
        raise ValueError("it lists several volumes; give the manifest of one")
    sequence = document["sequences"][0] if "sequences" in document else {}
    items = sequence["canvases"] if sequence else document["items"]
    if len(items) > limits.MAX_PAGE_COUNT:
        raise ValueError(f"it has more than {limits.MAX_PAGE_COUNT:,} pages")
    canvases = tuple(_parse_canvas(number, item) for number, item in enumerate(items, 1))
    if not any(canvas.images for canvas in canvases):
        detail = f" (canvas 1: {canvases[0].problem})" if canvases else ""
        raise ValueError(f"it shows no images{detail}")
    _logger.debug(
        "Parsed %d canvases, %d without an image", len(canvases), sum(not canvas.images for canvas in canvases)
    )
    statements = [
        document.get("attribution"),
        (document.get("requiredStatement") or {}).get("value"),
        document.get("license"),
        document.get("rights"),
    ]
    viewing_direction = sequence.get("viewingDirection") or document.get("viewingDirection")
    return Manifest(
        label=extract_text(document.get("label")),
        attribution="; ".join(filter(None, map(extract_text, statements))),
        canvases=canvases,
        right_to_left="right-to-left" in to_list(viewing_direction),
        legacy_naming=compute_legacy_naming(items),
    )


def _parse_canvas(number: int, canvas: Any) -> Canvas:
    label = ""
    try:
        label = extract_text(canvas.get("label"))
        images = sorted(_iterate_painted_images(canvas), key=lambda image: -math.prod(image.target_size or (0,)))
    except UnreadableFileError as error:
        return Canvas(number, label, (), str(error))
    except STRUCTURE_ERRORS:
        return Canvas(number, label, (), "its description in the manifest is malformed")
    return Canvas(number, label, tuple(images), "" if images else "the manifest has no image for this canvas")


def _iterate_painted_images(canvas: dict[str, Any]) -> Iterator[ImageResource]:
    """Yield the image of each annotation of `canvas` whose motivation is "painting"."""
    annotations = to_list(canvas.get("images")) or [
        annotation for page in to_list(canvas.get("items")) for annotation in to_list(page.get("items"))
    ]
    for annotation in annotations:
        if "painting" not in str(annotation.get("motivation") or "painting").lower():
            continue
        target_size = _compute_target_size(annotation.get("on") or annotation.get("target"), get_size(canvas))
        for body in to_list(annotation.get("resource") or annotation.get("body")):
            if image := _parse_body(body):
                yield replace(image, target_size=target_size)


def _compute_target_size(target: Any, canvas_size: Size | None) -> Size | None:
    """Return the size of the canvas area that `target` selects, or None. It positions the image without cropping it."""
    if not canvas_size:
        return None
    try:
        if isinstance(target, dict) and target.get("selector"):
            selector = parse_selector(target["selector"])
        else:
            selector = parse_fragment(get_id(target).partition("#")[2])
        box = selector.resolve_region(canvas_size)
    except UnreadableFileError:
        return None
    return box.width, box.height


def _parse_body(body: Any) -> ImageResource | None:
    """Return the image in an annotation body, or None if the body is `rdf:nil` or of another type."""
    if not body or get_id(body) in _NIL_IDS:
        return None
    if isinstance(body, str):
        body = {"id": body}
    if "Choice" in get_type(body) or "default" in body:
        options = to_list(body.get("default")) + to_list(body.get("item") or body.get("items"))
        return next(filter(None, map(_parse_body, options)), None)
    if source := body.get("full") or body.get("source"):
        image = _parse_body(source)
        if image and not image.service:
            image = replace(image, service=_select_image_service(body))
        if image and body.get("selector"):
            image = replace(image, selector=parse_selector(body["selector"]))
        return image
    url, _, fragment = get_id(body).partition("#")
    service = _select_image_service(body)
    if "image" not in (get_type(body) or "image").lower() or not (url or service):
        return None
    selector = parse_fragment(fragment)
    # Beside a fragment, `width` and `height` may describe either the region or the full image.
    size = get_size(body) if selector == FULL_IMAGE else None
    return ImageResource(url, size, service, selector)


def _select_image_service(resource: dict[str, Any]) -> dict[str, Any] | None:
    """Return the first Image API service, or else the first service that declares no type or profile."""
    untyped_services = []
    for item in to_list(resource.get("service")) + to_list(resource.get("services")):
        if not get_id(item):
            continue
        service = item if isinstance(item, dict) else {"id": item}
        declarations = [service[key] for key in _SERVICE_TYPE_KEYS if service.get(key) not in (None, "Service")]
        if _IMAGE_SERVICE_PATTERN.search(str(declarations)):
            return service
        if not declarations:
            untyped_services.append(service)
    return next(iter(untyped_services), None)

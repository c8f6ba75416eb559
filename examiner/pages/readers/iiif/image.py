"""Download the image of one canvas at a usable resolution, and check the size of the result."""

import io
import logging
import math
from dataclasses import dataclass

from PIL import UnidentifiedImageError

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.readers.decode import read_page
from examiner.pages.readers.iiif.download import Downloader, TransientDownloadError
from examiner.pages.readers.iiif.json_ld import Size, get_size, load_json
from examiner.pages.readers.iiif.manifest import ImageResource
from examiner.pages.readers.iiif.selector import FULL_IMAGE, Box, Selector
from examiner.pages.readers.iiif.service import (
    TARGET_SIDE_PIXELS,
    USABLE_SIZE_RATIO,
    ImageService,
    Rendition,
    Tile,
    compute_tile_size,
    get_base_url,
    parse_service,
    plan_full_rendition,
    plan_renditions,
)
from examiner.pages.readers.isolated_pillow import Image
from examiner.pages.readers.raster import open_image
from examiner.pages.source import Source

# An image is a thumbnail if its longer side is below both of these.
_THUMBNAIL_SIDE_PIXELS = 1000
_THUMBNAIL_SIZE_RATIO = 0.5  # of the expected size
_ROUNDING_TOLERANCE_PIXELS = 2
_ASPECT_RATIO_TOLERANCE = 0.02  # relative
_PNG_COMPRESSION_LEVEL = 3  # of zlib, 0 to 9

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PageImage:
    """The encoded image of one canvas."""

    content: bytes
    size: Size
    is_derived: bool  # stitched, cropped or rotated here and encoded as PNG; otherwise the server's own bytes
    notice: str = ""  # for the user, if the image is smaller than the manifest declares


def download_page_image(downloader: Downloader, resource: ImageResource) -> PageImage:
    """Try the renditions of `resource` until one is large enough, and return the largest.

    Raises:
        RateLimitError: The caller must stop sending requests.
        TransientDownloadError: The server failed, so a later attempt may obtain the page.
        UnreadableFileError: The image is missing or invalid, or only a thumbnail is available.
    """
    service, info_error = _fetch_service(downloader, resource)
    size = service.size if service else resource.size
    if info_error and not size and resource.selector.region != "full":
        raise info_error  # the region is in full-size pixels, and the scale of a rendition would be unknown
    region = resource.selector.resolve_region(size) if size else None
    full_side = max(region.longer_side if region else 0, get_declared_side(resource))
    best_image = None
    errors: list[UnreadableFileError] = []
    for rendition in _list_renditions(resource, service, size, region):
        if best_image and rendition.longer_side <= max(best_image.size) + _ROUNDING_TOLERANCE_PIXELS:
            continue
        try:
            image = _download_rendition(downloader, rendition, resource.selector, region)
        except UnreadableFileError as error:
            _logger.debug("A rendition of %d tiles raised %s", len(rendition.tiles), type(error).__name__)
            errors.append(error)
            continue
        _logger.debug("Downloaded %d x %d pixels in %d tiles", *image.size, len(rendition.tiles))
        if is_usable_size(image.size, full_side):
            return image
        if not best_image or max(image.size) > max(best_image.size):
            best_image = image
    if not best_image:
        raise errors[0]
    if info_error:
        errors.append(info_error)
    for failure in errors:
        if isinstance(failure, TransientDownloadError):
            raise failure  # a stored page is not fetched again, so an outage must not reduce its resolution
    cause = f"a larger one is unavailable: {errors[0]}" if errors else "the server provides no larger one"
    description = f"{describe_size(best_image.size, full_side)}, and {cause}"
    if is_thumbnail_size(best_image.size, full_side):
        raise UnreadableFileError(f"only a thumbnail arrived: {description}")
    return PageImage(best_image.content, best_image.size, best_image.is_derived, description)


def get_declared_side(resource: ImageResource) -> int:
    """Return the longer side of the page according to the manifest, or 0 if it declares no size."""
    image_size = resource.size if resource.selector.region == "full" else None
    return max(*(image_size or (0, 0)), *(resource.target_size or (0, 0)))


def is_usable_size(size: Size, full_side: int) -> bool:
    """Return whether `size` is large enough for a page whose declared longer side is `full_side` pixels."""
    return max(size) >= USABLE_SIZE_RATIO * min(full_side, TARGET_SIDE_PIXELS)


def is_thumbnail_size(size: Size, full_side: int) -> bool:
    """Return whether `size` is too small to store for a page whose declared longer side is `full_side` pixels."""
    return max(size) < min(_THUMBNAIL_SIDE_PIXELS, _THUMBNAIL_SIZE_RATIO * full_side)


def describe_size(size: Size, full_side: int) -> str:
    return f"the image has {size[0]:,} x {size[1]:,} pixels (the declared longer side is {full_side:,})"


def decode_image(source: Source) -> Image.Image:
    return Image.fromarray(read_page(source).image)


def _fetch_service(
    downloader: Downloader, resource: ImageResource
) -> tuple[ImageService | None, UnreadableFileError | None]:
    """Return the service and, if `info.json` is unusable and the manifest's description is used instead, the cause."""
    if not resource.service:
        return None, None
    try:
        info = load_json(downloader.fetch_bytes(f"{get_base_url(resource.service)}/info.json", limits.MAX_TEXT_BYTES))
        if not isinstance(info, dict) or not get_size(info):
            raise ValueError("it has no width and height")
    except (UnreadableFileError, ValueError) as error:
        _logger.info("Using the manifest instead of info.json, which raised %s", type(error).__name__)
        error_type = TransientDownloadError if isinstance(error, TransientDownloadError) else UnreadableFileError
        fallback_size = resource.size
        if not fallback_size and resource.selector == FULL_IMAGE:
            fallback_size = resource.target_size
        return parse_service(resource.service, {}, fallback_size), error_type(f"info.json cannot be read ({error})")
    return parse_service(resource.service, info, None), None


def _list_renditions(
    resource: ImageResource, service: ImageService | None, size: Size | None, region: Box | None
) -> list[Rendition]:
    """Return the service's renditions in order of preference, followed by the static image."""
    renditions = []
    if service:
        renditions = plan_renditions(service, size, region) if size and region else [plan_full_rendition(service, None)]
    if resource.url and not any(resource.url in rendition.tiles[0].urls for rendition in renditions):
        tile = Tile((resource.url,), Box(0, 0, *size) if size else None)
        renditions.append(Rendition((tile,), math.inf))
    return renditions


def _download_rendition(
    downloader: Downloader, rendition: Rendition, selector: Selector, region: Box | None
) -> PageImage:
    """Download `rendition` and apply `selector`. `region` is its resolved region, or None if the size is unknown."""
    if len(rendition.tiles) > 1:
        image, box = _stitch_tiles(downloader, rendition)
    else:
        content = _fetch_tile(downloader, rendition.tiles[0])
        image = decode_image(content)
        if selector == FULL_IMAGE:
            return PageImage(content, image.size, is_derived=False)
        box = rendition.tiles[0].box or _read_full_box(content, image.size)
    if selector.region != "full":
        image = _crop_region(image, box, region or selector.resolve_region((box.width, box.height)))
    if selector.is_mirrored:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    image = image.rotate(-selector.rotation_degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=_PNG_COMPRESSION_LEVEL)
    return PageImage(buffer.getvalue(), image.size, is_derived=True)


def _fetch_tile(downloader: Downloader, tile: Tile) -> bytes:
    """Return the body of the first of `tile.urls` that exists. Raises the first URL's error if none does."""
    errors = []
    for url in tile.urls:
        try:
            return downloader.fetch_bytes(url, limits.MAX_DOWNLOAD_BYTES)
        except UnreadableFileError as error:
            errors.append(error)
            if isinstance(error, TransientDownloadError):
                break
    raise errors[0]


def _stitch_tiles(downloader: Downloader, rendition: Rendition) -> tuple[Image.Image, Box]:
    """Return the mosaic and the part of the full image that it covers. Any missing tile fails the whole mosaic."""
    scale_factor = rendition.scale_factor
    boxes = [tile.box for tile in rendition.tiles if tile.box]
    first_box = boxes[0]
    last_box = boxes[-1]
    bounds = Box(
        first_box.x, first_box.y, last_box.x + last_box.width - first_box.x, last_box.y + last_box.height - first_box.y
    )
    mosaic = Image.new("RGB", compute_tile_size(bounds, scale_factor))
    for tile, box in zip(rendition.tiles, boxes, strict=True):
        image = decode_image(_fetch_tile(downloader, tile))
        width, height = compute_tile_size(box, scale_factor)
        # For the size `w,` the server derives the height, which magnifies the rounding of a narrow tile's width.
        height_tolerance = _ROUNDING_TOLERANCE_PIXELS + height / width
        if abs(image.width - width) > _ROUNDING_TOLERANCE_PIXELS or abs(image.height - height) > height_tolerance:
            raise UnreadableFileError(f"a tile has {image.width} x {image.height} pixels instead of {width} x {height}")
        offset = ((box.x - bounds.x) // scale_factor, (box.y - bounds.y) // scale_factor)
        mosaic.paste(image.resize((width, height)), offset)
    return mosaic, bounds


def _read_full_box(content: bytes, decoded_size: Size) -> Box:
    """Return the extent of the image in `content` before the decoder reduced it to `decoded_size`."""
    try:
        with open_image(io.BytesIO(content)) as image:
            reduction = max(image.size) / max(decoded_size)
    except UnidentifiedImageError as error:
        raise UnreadableFileError("a region cannot be selected in a file of this format") from error
    return Box(0, 0, round(decoded_size[0] * reduction), round(decoded_size[1] * reduction))


def _crop_region(image: Image.Image, box: Box, region: Box) -> Image.Image:
    """Crop `region` from `image`, which shows `box` at any scale."""
    x_scale = image.width / box.width
    y_scale = image.height / box.height
    tolerance = _ASPECT_RATIO_TOLERANCE + _ROUNDING_TOLERANCE_PIXELS / min(image.size)
    if not math.isclose(x_scale, y_scale, rel_tol=tolerance):
        raise UnreadableFileError(
            f"its region cannot be located: the image has {image.width} x {image.height} pixels, "
            f"which is not the aspect ratio of the declared {box.width} x {box.height}"
        )
    left = math.floor((region.x - box.x) * x_scale)
    top = math.floor((region.y - box.y) * y_scale)
    right = min(image.width, left + max(1, round(region.width * x_scale)))
    bottom = min(image.height, top + max(1, round(region.height * y_scale)))
    return image.crop((left, top, right, bottom))

"""IIIF Image API 1, 2 and 3: what a service offers, and the requests that obtain a region from it."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from examiner.pages import limits
from examiner.pages.readers.iiif.json_ld import Size, get_id, get_size, parse_dimension, to_list
from examiner.pages.readers.iiif.selector import Box

TARGET_SIDE_PIXELS = 3000  # of the longer side: resolves small glosses and limits the load on the server
USABLE_SIZE_RATIO = 2 / 3  # of the target size; below it, a larger rendition is sought
MAX_TILE_COUNT = 2000  # per page
_DEFAULT_TILE_SIDE_PIXELS = 1024

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TileGrid:
    """The tiles of one resolution level."""

    size: Size  # of one tile after scaling
    scale_factor: int  # the divisor of the full size


@dataclass(frozen=True)
class Tile:
    """One image request."""

    urls: tuple[str, ...]  # equivalent spellings, the canonical one first; a static server has only one of them
    box: Box | None  # the part of the image that it covers; None for a full image of unknown size


@dataclass(frozen=True)
class Rendition:
    """One way to obtain a region: a single image, or the tiles to stitch."""

    tiles: tuple[Tile, ...]
    longer_side: float  # predicted for the region, in pixels; infinite if unknown
    scale_factor: int = 1  # of a tile grid


@dataclass(frozen=True)
class ImageService:
    """The capabilities and size limits of an Image API service. Sizes are in pixels."""

    base_urls: tuple[str, ...]
    version: int
    size: Size | None
    supports_scaling: bool
    supports_regions: bool
    max_width: float  # each limit is infinite if the service declares none
    max_height: float
    max_area: float
    sizes: tuple[Size, ...]
    tile_grids: tuple[TileGrid, ...]

    def build_urls(self, box: Box | None, size_parameters: list[str]) -> tuple[str, ...]:
        """Return a URL of `box`, or of the full image if it is None, for each base URL and size parameter."""
        is_full = box is None or (box.width, box.height) == self.size
        region = "full" if is_full else ",".join(map(str, box or ()))
        quality = "native" if self.version == 1 else "default"
        return tuple(f"{url}/{region}/{size}/0/{quality}.jpg" for url in self.base_urls for size in size_parameters)

    def list_size_parameters(self, box: Box, size: Size) -> list[str]:
        """Return the spellings of a predefined `size`. The canonical one is `w,h` in version 3 and `w,` before."""
        parameters = [f"{size[0]},", f"{size[0]},{size[1]}"]
        if self.version == 3:
            parameters.reverse()
        if size == (box.width, box.height):
            parameters.append("max" if self.version == 3 else "full")
        return parameters

    def compute_max_scale(self, width: int, height: int) -> float:
        """Return the largest scale, at most 1, at which a region of this size is within the service's limits."""
        return min(1, self.max_width / width, self.max_height / height, math.sqrt(self.max_area / (width * height)))


def get_base_url(service: dict[str, Any]) -> str:
    return get_id(service).removesuffix("/info.json").rstrip("/")


def parse_service(reference: dict[str, Any], info: dict[str, Any], fallback_size: Size | None) -> ImageService:
    """Combine the manifest's `reference` to a service with its `info.json`, which takes precedence and may be empty."""
    properties = reference | info
    profiles = to_list(properties.get("profile"))
    for profile in profiles:
        if isinstance(profile, dict):  # version 2 nests limits and features in the profile
            properties = profile | properties
    features = to_list(properties.get("supports")) + to_list(properties.get("extraFeatures"))
    is_level_0 = "level0" in str(profiles)
    max_width = parse_dimension(properties.get("maxWidth")) or math.inf
    base_urls = [get_base_url(reference), get_base_url(info)]
    sizes = [get_size(size) for size in to_list(properties.get("sizes")) if isinstance(size, dict)]
    return ImageService(
        base_urls=tuple(dict.fromkeys(filter(None, base_urls))),
        version=_detect_version(info) or _detect_version(reference) or 2,
        size=get_size(properties) or fallback_size,
        supports_scaling=not is_level_0 or "sizeByW" in features,
        supports_regions=not is_level_0 or "regionByPx" in features,
        max_width=max_width,
        max_height=parse_dimension(properties.get("maxHeight")) or max_width,
        max_area=parse_dimension(properties.get("maxArea")) or math.inf,
        sizes=tuple(filter(None, sizes)),
        tile_grids=tuple(_parse_tile_grids(properties)),
    )


def _detect_version(description: dict[str, Any]) -> int | None:
    declarations = [description.get(key) for key in ("@context", "type", "@type", "profile")]
    match = re.search(r"(?:ImageService|image/|image-api/)([123])", str(declarations))
    if match:
        return int(match[1])
    return 1 if "image-api/compliance" in str(declarations) else None


def _parse_tile_grids(properties: dict[str, Any]) -> Iterator[TileGrid]:
    version_1_tiles = {
        "width": properties.get("tile_width"),
        "height": properties.get("tile_height"),
        "scaleFactors": properties.get("scale_factors"),
    }
    for tiles in to_list(properties.get("tiles") or version_1_tiles):
        if isinstance(tiles, dict) and (width := parse_dimension(tiles.get("width"))):
            height = parse_dimension(tiles.get("height")) or width
            for scale_factor in filter(None, map(parse_dimension, to_list(tiles.get("scaleFactors") or 1))):
                yield TileGrid((width, height), scale_factor)


def plan_full_rendition(service: ImageService, region: Box | None) -> Rendition:
    """Request the full image at the largest size that the service allows. `region` is None if the size is unknown."""
    size_parameters = {1: ["full"], 2: ["full", "max"], 3: ["max"]}[service.version]
    if not service.size or not region:
        return Rendition((Tile(service.build_urls(None, size_parameters), None),), math.inf)
    scale = service.compute_max_scale(*service.size)
    if scale < 1:
        size_parameters.reverse()
    tile = Tile(service.build_urls(None, size_parameters), Box(0, 0, *service.size))
    return Rendition((tile,), region.longer_side * scale)


def plan_renditions(service: ImageService, size: Size, region: Box) -> list[Rendition]:
    """List the ways to obtain `region` of an image of `size`: usable ones by cost, then the rest, largest first."""
    full_box = Box(0, 0, *size)
    target_side = min(TARGET_SIDE_PIXELS, region.longer_side)
    usable_side = USABLE_SIZE_RATIO * target_side
    candidates = [
        _plan_scaled_rendition(service, full_box, region, target_side),
        _plan_listed_rendition(service, full_box, region, target_side),
        plan_full_rendition(service, region),
        _plan_tiled_rendition(service, full_box, region, usable_side),
    ]
    renditions = [rendition for rendition in candidates if rendition]
    _logger.debug(
        "An Image API %d service offers %d renditions of %d x %d pixels", service.version, len(renditions), *size
    )
    return sorted(renditions, key=lambda rendition: -min(rendition.longer_side, usable_side))


def _plan_scaled_rendition(service: ImageService, full_box: Box, region: Box, target_side: int) -> Rendition | None:
    """Request one image in which `region` has the longer side `target_side`, or as near as the limits allow."""
    box = region if service.supports_regions else full_box
    width = box.width * target_side // region.longer_side
    max_scale = service.compute_max_scale(box.width, box.height)
    if max_scale < 1:
        # The height is rounded down first, so that no rounding by the server can exceed a limit.
        max_height = math.floor(box.height * max_scale)
        width = min(width, max_height * box.width // box.height)
    if not service.supports_scaling or width < 1 or (box == full_box and width == box.width):
        return None
    return Rendition((Tile(service.build_urls(box, [f"{width},"]), box),), region.longer_side * width / box.width)


def _plan_listed_rendition(service: ImageService, full_box: Box, region: Box, target_side: int) -> Rendition | None:
    """Choose from `sizes` the smallest that reaches `target_side`, or else the largest."""
    sizes = [size for size in service.sizes if service.compute_max_scale(*size) == 1]
    if not sizes:
        return None
    min_width = full_box.width * target_side // region.longer_side
    size = min((size for size in sizes if size[0] >= min_width), default=max(sizes))
    tile = Tile(service.build_urls(full_box, service.list_size_parameters(full_box, size)), full_box)
    return Rendition((tile,), region.longer_side * size[0] / full_box.width)


def _plan_tiled_rendition(service: ImageService, full_box: Box, region: Box, usable_side: float) -> Rendition | None:
    """Choose the coarsest grid that reaches `usable_side`, or else the finest."""
    grids = list(service.tile_grids)
    has_limit = service.compute_max_scale(full_box.width, full_box.height) < 1
    if not grids and has_limit and service.supports_regions and service.supports_scaling:
        max_scale = service.compute_max_scale(_DEFAULT_TILE_SIDE_PIXELS, _DEFAULT_TILE_SIDE_PIXELS)
        side = max(1, math.floor(_DEFAULT_TILE_SIDE_PIXELS * max_scale))
        grids = [TileGrid((side, side), max(1, math.floor(region.longer_side / usable_side)))]
    grids = [grid for grid in grids if _is_within_limits(grid, region)]
    if not grids:
        return None
    usable_grids = [grid for grid in grids if region.longer_side / grid.scale_factor >= usable_side]
    finest_grid = min(grids, key=lambda grid: grid.scale_factor)
    grid = max(usable_grids, key=lambda grid: (grid.scale_factor, grid.size), default=finest_grid)
    x_offsets, y_offsets = _compute_tile_offsets(grid, region)
    tiles = []
    # See "Tile region parameter calculation" in the implementation notes of Image API 3.0.
    for y in y_offsets:
        for x in x_offsets:
            box = Box(x, y, min(x_offsets.step, full_box.width - x), min(y_offsets.step, full_box.height - y))
            size_parameters = service.list_size_parameters(box, compute_tile_size(box, grid.scale_factor))
            tiles.append(Tile(service.build_urls(box, size_parameters), box))
    return Rendition(tuple(tiles), region.longer_side / grid.scale_factor, grid.scale_factor)


def compute_tile_size(box: Box, scale_factor: int) -> Size:
    """Return the size in pixels of the tile that covers `box` at a reduction of `scale_factor`."""
    return math.ceil(box.width / scale_factor), math.ceil(box.height / scale_factor)


def _compute_tile_offsets(grid: TileGrid, region: Box) -> tuple[range, range]:
    """Return the x and y offsets, in full-size pixels, of the tiles that intersect `region`."""
    x_step, y_step = (side * grid.scale_factor for side in grid.size)
    return (
        range(region.x - region.x % x_step, region.x + region.width, x_step),
        range(region.y - region.y % y_step, region.y + region.height, y_step),
    )


def _is_within_limits(grid: TileGrid, region: Box) -> bool:
    """Return whether the tiles of `grid` that cover `region` are within the limits on tile and pixel count."""
    tile_count = math.prod(map(len, _compute_tile_offsets(grid, region)))
    return tile_count <= MAX_TILE_COUNT and tile_count * math.prod(grid.size) <= limits.MAX_PIXEL_COUNT

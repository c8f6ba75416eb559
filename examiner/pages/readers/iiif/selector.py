"""IIIF selectors: the region and rotation of an image that a canvas shows."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from examiner.core.errors import UnreadableFileError
from examiner.pages.readers.iiif.json_ld import Size, get_type, to_list

_NUMBER = r"\s*([0-9]{1,10}(?:\.[0-9]+)?)\s*"
_REGION_PATTERN = re.compile(rf"(pct:|percent:|pixel:)?{_NUMBER},{_NUMBER},{_NUMBER},{_NUMBER}")
_ROTATION_PATTERN = re.compile(rf"(!?){_NUMBER}")


class Box(NamedTuple):
    """A rectangle in the pixels of the full-size image."""

    x: int
    y: int
    width: int
    height: int

    @property
    def longer_side(self) -> int:
        return max(self.width, self.height)


@dataclass(frozen=True)
class Selector:
    """Applied in the order of the Image API: region, mirroring, rotation."""

    region: str = "full"  # an Image API region parameter, or the value of an `xywh` media fragment
    is_mirrored: bool = False
    rotation_degrees: float = 0  # clockwise

    def resolve_region(self, size: Size) -> Box:
        """Return the region clipped to an image of `size`. Raises UnreadableFileError if it is invalid or empty."""
        width, height = size
        if self.region == "full":
            return Box(0, 0, width, height)
        if self.region == "square":
            side = min(size)
            return Box((width - side) // 2, (height - side) // 2, side, side)
        match = _REGION_PATTERN.fullmatch(self.region)
        if not match:
            raise UnreadableFileError(f"its region {self.region!r} is not of the form x,y,width,height")
        values = [float(value) for value in match.groups()[1:]]
        if match[1] in ("pct:", "percent:"):
            values = [value * extent / 100 for value, extent in zip(values, size * 2, strict=True)]
        x, y, region_width, region_height = map(round, values)
        box = Box(x, y, min(region_width, width - x), min(region_height, height - y))
        if box.width <= 0 or box.height <= 0:
            raise UnreadableFileError(f"its region {self.region!r} is outside the image of {width} x {height} pixels")
        return box


FULL_IMAGE = Selector()


def parse_fragment(fragment: str) -> Selector:
    """Parse a media fragment such as `xywh=0,0,10,10`. Without `xywh`, it selects the full image."""
    return Selector(parse_qs(fragment.removeprefix("#")).get("xywh", ["full"])[-1])


def parse_selector(value: Any) -> Selector:
    """Parse the first supported alternative of a `selector` property. Raises UnreadableFileError if there is none."""
    alternatives = []
    for selector in to_list(value):
        if "Choice" in get_type(selector):
            alternatives += to_list(selector.get("default")) + to_list(selector.get("item") or selector.get("items"))
        else:
            alternatives.append(selector)
    for selector in alternatives:
        if "FragmentSelector" in get_type(selector):
            return parse_fragment(selector.get("value") or selector["rdf:value"])
        if "ImageApiSelector" in get_type(selector):
            rotation = str(selector.get("rotation") or 0)
            match = _ROTATION_PATTERN.fullmatch(rotation)
            if not match:
                raise UnreadableFileError(f"its rotation {rotation!r} is not a number of degrees")
            return Selector(str(selector.get("region") or "full"), bool(match[1]), float(match[2]) % 360)
    raise UnreadableFileError(f"its selector type {get_type(alternatives[0])!r} is not supported; only rectangles are")

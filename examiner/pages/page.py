"""A decoded page, and the markup that selects which of its parts are analyzed."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

type Polygon = tuple[tuple[float, float], ...]  # (x, y) in page pixels


@dataclass(frozen=True, eq=False)
class Page:
    """A page as it is displayed: with its EXIF orientation applied, and with square pixels."""

    gray: np.ndarray  # (height, width) uint8
    dpi: float | None = None  # None unless a scanner recorded it
    color: np.ndarray | None = None  # (height, width, 3) uint8 RGB; None for a grayscale file
    exif_orientation: int = 1  # the EXIF Orientation value, 1 to 8, that was applied to the stored pixels

    @property
    def image(self) -> np.ndarray:
        """`color` if the page has it, otherwise `gray`."""
        return self.gray if self.color is None else self.color


@dataclass(frozen=True)
class Region:
    """A polygon whose handwriting is included in the analysis or excluded from it."""

    points: Polygon
    include: bool = True

    @classmethod
    def from_box(cls, left: float, top: float, right: float, bottom: float, include: bool = True) -> Self:
        """Create a rectangular region from its edges, in page pixels."""
        return cls(((left, top), (right, top), (right, bottom), (left, bottom)), include)


@dataclass(frozen=True)
class Markup:
    """The regions, rotation and text lines that a user or a layout file specifies for a page."""

    regions: tuple[Region, ...] = ()
    quarter_turns: int | None = (
        None  # quarter turns clockwise that make the writing upright; None to detect the rotation
    )
    lines: tuple[Polygon, ...] = ()  # the lines of the main text, in reading order

    def to_json(self) -> str:
        """Return the stored form, which is an empty string for empty markup.

        The hash of this text is part of the key of a page's features. A change to the keys, their order or the
        whitespace invalidates the features of existing collections.
        """
        if self == EMPTY_MARKUP:
            return ""
        document = {
            "regions": [{"points": region.points, "include": region.include} for region in self.regions],
            "turns": self.quarter_turns,
            "lines": self.lines,
        }
        return json.dumps(document)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Parse the result of `to_json`."""
        if not text:
            return cls()
        document = json.loads(text)
        regions = [
            Region(points=_to_polygon(region["points"]), include=region["include"]) for region in document["regions"]
        ]
        return cls(
            regions=tuple(regions), quarter_turns=document["turns"], lines=tuple(map(_to_polygon, document["lines"]))
        )


def _to_polygon(points: list[list[float]]) -> Polygon:
    return tuple((x, y) for x, y in points)


EMPTY_MARKUP = Markup()

"""Read the main text regions and their lines from ALTO and PAGE XML, as eScriptorium and Transkribus export them."""

import logging
import math
import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

import numpy as np

from examiner.core.errors import UnreadableFileError
from examiner.pages.page import EMPTY_MARKUP, Markup, Page, Polygon, Region
from examiner.pages.readers.layout.frame import LayoutGeometry, fit_layout_transform, transform_outline
from examiner.pages.readers.layout.xml_reader import XML_ERRORS, get_local_name, parse_xml
from examiner.pages.source import Source

# The names of SegmOnto's zones and lines, PAGE's region types, and eScriptorium's defaults.
_NOT_MAIN_TEXT = re.compile(
    "margin|gloss|comment|interlinear|number|running|header|footer|footnote|catch|quire|signature|stamp|seal|"
    "drop.?cap|graphic|illustr|decor|music|digiti[sz]ation|damage",
    re.IGNORECASE,
)
_STAMP = re.compile("stamp|seal", re.IGNORECASE)
_MARGIN_TAGS = {"TopMargin", "LeftMargin", "RightMargin", "BottomMargin"}
_TEXT_TAGS = {"TextBlock", "TextRegion", "TableCell"}
# Separators are not listed: their boxes overlap the text, and rules are removed from the ink anyway.
_NON_TEXT_TAGS = {
    "Illustration",
    "GraphicalElement",
    "GraphicRegion",
    "ImageRegion",
    "LineDrawingRegion",
    "ChartRegion",
    "MapRegion",
    "MathsRegion",
    "ChemRegion",
    "MusicRegion",
    "AdvertRegion",
    "NoiseRegion",
}
_MAX_COORDINATE = 1e6

_logger = logging.getLogger(__name__)


@dataclass
class _Zones:
    """The outlines of one page, in the XML's own coordinates and in document order."""

    labels_by_id: dict[str, str]  # ALTO's Tags, to which TAGREFS refers
    regions: list[Region] = field(default_factory=list)
    lines: list[Polygon] = field(default_factory=list)
    figures: list[Polygon] = field(default_factory=list)  # non-text regions other than stamps

    def collect_children(self, parent: Element, is_parent_main: bool = True) -> None:
        """Add the outlines below `parent`, recursively. Nothing within a parent that is not main text is main text."""
        for element in parent:
            tag = get_local_name(element)
            is_container = tag.endswith(("Region", "Block")) or tag == "PrintSpace" or tag in _MARGIN_TAGS
            if is_container or tag == "TextLine" or tag in _TEXT_TAGS or tag in _NON_TEXT_TAGS:
                self._collect_element(element, tag, is_parent_main)

    def _collect_element(self, element: Element, tag: str, is_parent_main: bool) -> None:
        type_names = self._get_type_names(element)
        is_named_main = not _NOT_MAIN_TEXT.search(type_names)
        is_main = is_parent_main and is_named_main and tag not in _MARGIN_TAGS and tag not in _NON_TEXT_TAGS
        if outline := _parse_outline(element):
            if tag == "TextLine":
                if is_main:
                    self.lines.append(outline)
                elif is_parent_main:
                    self.regions.append(Region(outline, include=False))
            elif tag in _NON_TEXT_TAGS and not _STAMP.search(type_names):
                self.figures.append(outline)
            elif _is_text_zone(element, tag) or not is_named_main:
                self.regions.append(Region(outline, is_main))
        self.collect_children(element, is_main)

    def _get_type_names(self, element: Element) -> str:
        """Return every type name and label of `element`, joined by spaces."""
        structure = re.findall(r"structure\s*\{([^}]*)", element.get("custom", ""))
        labels = [self.labels_by_id.get(tag_id, "") for tag_id in element.get("TAGREFS", "").split()]
        return " ".join([element.get("type", ""), element.get("TYPE", ""), *structure, *labels])

    def resolve_regions(self) -> list[Region]:
        """Return the regions of the markup. Lines replace the main text where no block has an outline."""
        regions = list(self.regions)
        if not any(region.include for region in regions):
            regions += map(Region, self.lines)
        main_bounds = np.array([_get_bounds(region.points) for region in regions if region.include])
        if not len(main_bounds):
            return regions  # OCR programs misclassify handwriting as a figure
        for figure in self.figures:
            bounds = _get_bounds(figure)
            is_enclosed = (main_bounds[:, :2] >= bounds[:2]) & (main_bounds[:, 2:] <= bounds[2:])
            if not is_enclosed.all(axis=1).any():  # a figure around main text is a frame or a background
                regions.append(Region(figure, include=False))
        return regions


def read_layout(source: Source, name: str, page: Page, image_source: Source) -> Markup:
    """Return the markup in the pixels of `page`. XML other than ALTO or PAGE selects the whole page.

    Args:
        source: The XML.
        name: Its file name, for error messages.
        page: The decoded image.
        image_source: The file that `page` was decoded from. It is opened only if the XML gives no page size.

    Raises:
        UnreadableFileError: The XML is damaged, or cannot be aligned with `page`.
    """
    try:
        root = parse_xml(source)
        page_element = root.find(".//{*}Page")
        if page_element is None or get_local_name(root) not in ("alto", "PcGts"):
            return EMPTY_MARKUP
        zones = _Zones({tag.get("ID", ""): tag.get("LABEL", "") for tag in root.iterfind(".//{*}Tags/*")})
        zones.collect_children(page_element)
        regions = zones.resolve_regions()
        if not regions:
            return EMPTY_MARKUP
        geometry = LayoutGeometry(
            page_size=_parse_page_size(page_element),
            unit=root.findtext(".//{*}MeasurementUnit", "").strip().lower() or "pixel",
            outlines=[region.points for region in regions],
            text_outlines=zones.lines or [region.points for region in regions if region.include],
        )
        transform = fit_layout_transform(geometry, page, image_source)
    except XML_ERRORS as error:
        raise UnreadableFileError(f"its layout file {name} cannot be used: {error}") from error
    _logger.debug("Read %d regions and %d lines from a layout file", len(regions), len(zones.lines))
    return Markup(
        regions=tuple(Region(transform_outline(region.points, transform), region.include) for region in regions),
        lines=tuple(transform_outline(line, transform) for line in zones.lines),
    )


def _is_text_zone(element: Element, tag: str) -> bool:
    """Return whether `element` holds text itself. A table does so only if it is not divided into cells."""
    if tag == "TableRegion":
        return not any(get_local_name(child) in _TEXT_TAGS and _parse_outline(child) for child in element)
    return tag in _TEXT_TAGS or element.find("{*}TextLine") is not None


def _parse_page_size(page_element: Element) -> tuple[float, float] | None:
    """Return (width, height) in the XML's unit, or None if the XML does not determine it."""
    width = _parse_length(page_element.get("WIDTH") or page_element.get("imageWidth"))
    height = _parse_length(page_element.get("HEIGHT") or page_element.get("imageHeight"))
    # ALTO's margins extend to the edges of the page.
    for margin in page_element.iterfind("{*}RightMargin"):
        width = width or max((x for x, _ in _parse_outline(margin)), default=0)
    for margin in page_element.iterfind("{*}BottomMargin"):
        height = height or max((y for _, y in _parse_outline(margin)), default=0)
    return (width, height) if min(width, height) >= 1 else None


def _parse_length(text: str | None) -> float:
    """Return a positive, finite length, or 0."""
    try:
        length = float(text or 0)
    except ValueError:
        return 0
    return length if 0 < length < math.inf else 0


def _parse_outline(element: Element) -> Polygon:
    """Return the polygon of `element`, or else its box. The result is empty if neither has an area."""
    coordinates: list[float] = []
    for shape in (*element.iterfind("{*}Shape/{*}Polygon"), *element.iterfind("{*}Coords")):
        coordinates = [float(text) for text in re.findall(r"[^\s,()]+", shape.get("POINTS") or shape.get("points", ""))]
        coordinates += [float(point.attrib[axis]) for point in shape.iterfind("{*}Point") for axis in "xy"]  # PAGE 2010
    box = [element.get(name, "") for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]
    if not coordinates and all(box):
        x, y, width, height = map(float, box)
        coordinates = [x, y, x + width, y, x + width, y + height, x, y + height]
    if not all(abs(coordinate) < _MAX_COORDINATE for coordinate in coordinates):
        raise ValueError("an outline lies far off the page")
    outline = tuple(zip(coordinates[::2], coordinates[1::2], strict=True))
    return outline if len(set(outline)) >= 3 else ()


def _get_bounds(outline: Polygon) -> np.ndarray:
    """Return (left, top, right, bottom)."""
    return np.concatenate([np.min(outline, axis=0), np.max(outline, axis=0)])

"""Choose the resolution at which to render a PDF page.

The content is inspected with pikepdf, because PDFium exposes neither UserUnit nor the size of an image's mask.
"""

import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import hypot, log, sqrt

import pikepdf
from pikepdf import Matrix, Name, Rectangle

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits

POINTS_PER_INCH = 72
_VECTOR_DPI = 300
_MAX_UPSAMPLED_SIDE_PIXELS = 5000  # A3 at 300 dpi; a PDF that wraps a photograph can declare any page size
_MIN_LEGIBLE_DPI = 100
# Fractions of the page that the images of one resolution cover together:
_MIN_SCAN_COVERAGE = 0.25  # they are the scan
_MIN_FULL_RESOLUTION_COVERAGE = 0.05  # they are rendered at their own resolution
_MIN_SIGNIFICANT_COVERAGE = 0.01  # they are rendered like vector content; anything smaller is ignored
_MIN_OCCLUDING_COVERAGE = 0.5  # an opaque image of this size hides the text that was painted before it
_RESOLUTION_TOLERANCE = 1.05  # resolutions within this ratio count as equal
_MIN_INK_SEGMENT_COUNT = 20  # more than a frame or a background has
_MAX_FORM_DEPTH = 40
_MAX_FORM_COUNT = 100_000
_INVISIBLE_TEXT_MODES = (3, 7)
_HIDDEN_ANNOTATION_FLAGS = 0b100010  # Hidden and NoView
# PDFium skips a malformed object and renders the rest of the page, so the inspection skips it too.
_MALFORMED_OBJECT_ERRORS = (pikepdf.PdfError, AttributeError, TypeError, ValueError)
_SEGMENT_OPERATORS = ("l", "c", "v", "y")
_PAINT_OPERATORS = ("S", "s", "f", "F", "f*", "B", "B*", "b", "b*")
_TEXT_OPERATORS = ("Tj", "TJ", "'", '"')
_OTHER_OPERATORS = ("q", "Q", "cm", "n", "Tr", "Do", "scn", "BI", "ID", "EI")
_OPERATORS = " ".join(_SEGMENT_OPERATORS + _PAINT_OPERATORS + _TEXT_OPERATORS + _OTHER_OPERATORS)

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _PlacedImage:
    scale: float  # pixels per user-space unit
    area: float  # in square user-space units


@dataclass(frozen=True)
class _GraphicsState:
    matrix: Matrix
    is_text_visible: bool = True


@dataclass
class _PageContent:
    """Accumulates what a page paints."""

    page_area: float  # in square user-space units
    images: list[_PlacedImage] = field(default_factory=list)
    segment_count: int = 0  # of painted paths
    has_text: bool = False  # visible, and not beneath the scan as an OCR layer is
    form_count: int = 0


def get_user_unit(page: pikepdf.Page) -> float:
    """Return the size of the page's user-space unit, in points."""
    user_unit = float(page.obj.get("/UserUnit", 1))
    return user_unit if user_unit > 0 else 1


def compute_render_scale(page: pikepdf.Page, width: float, height: float) -> float:
    """Return the pixels per user-space unit of the finest content of `page`, whose size is `width` by `height`."""
    content = _PageContent(width * height)
    with suppress(*_MALFORMED_OBJECT_ERRORS):
        _scan_content(page.obj, page.resources, _GraphicsState(Matrix()), content)
    annotations = page.obj.get("/Annots")
    for annotation in annotations if isinstance(annotations, pikepdf.Array) else ():
        with suppress(*_MALFORMED_OBJECT_ERRORS):
            _scan_annotation(annotation, page.resources, content)
    scale_per_dpi = get_user_unit(page) / POINTS_PER_INCH
    vector_scale = _VECTOR_DPI * scale_per_dpi
    layers = _group_by_resolution(content.images)
    _logger.debug(
        "The page has %d images at %d resolutions and %d path segments",
        len(content.images),
        len(layers),
        content.segment_count,
    )
    scales = [layer.scale for layer in layers if layer.area > _MIN_FULL_RESOLUTION_COVERAGE * content.page_area]
    if not any(layer.area > _MIN_SCAN_COVERAGE * content.page_area for layer in layers):
        return max([vector_scale, *scales])
    vector_scale = min(vector_scale, _MAX_UPSAMPLED_SIDE_PIXELS / max(width, height))
    # A page number or a Bates stamp is no reason to resample a legible scan.
    has_illegible_text = content.has_text and max(scales) < _MIN_LEGIBLE_DPI * scale_per_dpi
    if content.segment_count >= _MIN_INK_SEGMENT_COUNT or has_illegible_text:
        scales.append(vector_scale)
    significant_layers = (layer for layer in layers if layer.area > _MIN_SIGNIFICANT_COVERAGE * content.page_area)
    scales.extend(min(layer.scale, vector_scale) for layer in significant_layers)
    return max(scales)


def _group_by_resolution(images: list[_PlacedImage]) -> list[_PlacedImage]:
    """Merge images of nearly equal resolution, such as the strips or tiles of one scan."""
    groups = defaultdict(list)
    for image in images:
        groups[round(log(image.scale, _RESOLUTION_TOLERANCE))].append(image)
    return [
        _PlacedImage(max(group, key=lambda image: image.area).scale, sum(image.area for image in group))
        for group in groups.values()
    ]


def _scan_content(
    owner: pikepdf.Object, resources: pikepdf.Object, state: _GraphicsState, content: _PageContent, depth: int = 0
) -> None:
    """Add what the content stream of `owner`, a page, form XObject or tiling pattern, paints to `content`."""
    initial_state = state
    saved_states = []
    segment_count = 0
    for instruction in pikepdf.parse_content_stream(owner, _OPERATORS):
        if isinstance(instruction, pikepdf.ContentStreamInlineImage):
            _add_image(instruction.iimage.obj, state.matrix, content)
            continue
        operator = str(instruction.operator)
        if operator in _SEGMENT_OPERATORS:
            segment_count += 1
        elif operator in _PAINT_OPERATORS:
            content.segment_count += segment_count
            segment_count = 0
        elif operator in _TEXT_OPERATORS:
            content.has_text |= state.is_text_visible
        match operator, list(instruction.operands):
            case "n", _:  # ends a clipping path
                segment_count = 0
            case "q", _:
                saved_states.append(state)
            case "Q", _ if saved_states:
                state = saved_states.pop()
            case "cm", operands:
                state = replace(state, matrix=_parse_matrix(operands) @ state.matrix)
            case "Tr", [mode]:
                state = replace(state, is_text_visible=mode not in _INVISIBLE_TEXT_MODES)
            case "Do", [name] if (xobject := _find_stream(resources, "/XObject", name)) is not None:
                if xobject.get("/Subtype") == Name.Image:
                    _add_image(xobject, state.matrix, content)
                else:
                    _scan_form(xobject, resources, state, content, depth + 1)
            case "scn", [*_, name] if (pattern := _find_stream(resources, "/Pattern", name)) is not None:
                _scan_form(pattern, resources, initial_state, content, depth + 1)


def _find_stream(resources: pikepdf.Object, category: str, name: object) -> pikepdf.Object | None:
    """Return the stream `name` in the `category` dictionary of `resources`, such as /XObject, or None."""
    entries = resources.get(category)
    if not isinstance(entries, pikepdf.Dictionary) or not isinstance(name, Name):
        return None
    entry = entries.get(name)
    return entry if isinstance(entry, pikepdf.Stream) else None


def _parse_matrix(values: object) -> Matrix:
    """Return the identity if `values` is not six numbers, as viewers do."""
    try:
        return Matrix(*map(float, values))  # type: ignore[call-overload]
    except TypeError, ValueError:
        return Matrix()


def _scan_form(
    form: pikepdf.Object, parent_resources: pikepdf.Object, state: _GraphicsState, content: _PageContent, depth: int
) -> None:
    """Add what `form` paints to `content`, unless `depth`, its nesting level, exceeds the limit."""
    content.form_count += 1
    if content.form_count > _MAX_FORM_COUNT:
        raise UnreadableFileError(f"the page draws more than {_MAX_FORM_COUNT:,} form XObjects; export it as an image")
    if depth <= _MAX_FORM_DEPTH:
        state = replace(state, matrix=_parse_matrix(form.get("/Matrix")) @ state.matrix)
        with suppress(*_MALFORMED_OBJECT_ERRORS):
            _scan_content(form, form.get("/Resources", parent_resources), state, content, depth)


def _scan_annotation(annotation: pikepdf.Object, resources: pikepdf.Object, content: _PageContent) -> None:
    """Add a visible annotation or form field, whose appearance is scaled to fit its rectangle."""
    if int(annotation.get("/F", 0)) & _HIDDEN_ANNOTATION_FLAGS:
        return
    if annotation.get("/Subtype") == Name.Ink:  # It may have no appearance stream.
        content.segment_count += _MIN_INK_SEGMENT_COUNT
    appearance = pikepdf.Annotation(annotation).get_appearance_stream(Name.N)
    if not isinstance(appearance, pikepdf.Stream):
        return
    box = _parse_matrix(appearance.get("/Matrix")).transform(Rectangle(*map(float, appearance.BBox.as_list())))
    target = Rectangle(*map(float, annotation.Rect.as_list()))
    if box.width and box.height:
        matrix = Matrix().scaled(target.width / box.width, target.height / box.height)
        _scan_form(appearance, resources, _GraphicsState(matrix), content, depth=1)


def _add_image(image: pikepdf.Object, matrix: Matrix, content: _PageContent) -> None:
    """Add `image` and its masks, each of which `matrix` maps from the unit square."""
    bounds = matrix.transform(Rectangle(0, 0, 1, 1))
    area = bounds.width * bounds.height
    masks = [mask for key in ("/Mask", "/SMask") if isinstance(mask := image.get(key), pikepdf.Stream)]
    for layer in (image, *masks):
        width = int(layer.get("/Width", 0))
        height = int(layer.get("/Height", 0))
        if width * height > limits.MAX_PIXEL_COUNT:
            raise UnreadableFileError(f"it holds an image of more than {limits.MAX_PIXEL_COUNT:,} pixels")
        if min(width, height) <= 0:
            raise UnreadableFileError("an image in the PDF is damaged")
        if matrix.a * matrix.d == matrix.b * matrix.c:  # A singular matrix paints nothing.
            continue
        mean_scale = sqrt(width * height / area)
        finest_scale = max(width / hypot(matrix.a, matrix.b), height / hypot(matrix.c, matrix.d))
        is_isotropic = finest_scale < mean_scale * _RESOLUTION_TOLERANCE
        content.images.append(_PlacedImage(mean_scale if is_isotropic else finest_scale, area))
    if area > _MIN_OCCLUDING_COVERAGE * content.page_area and not masks:
        content.has_text = False

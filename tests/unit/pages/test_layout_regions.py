"""Which pixels a layout file selects, for each frame, unit and kind of region."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from support.samples import DATA_DIRECTORY, generate_page, needs_data, save_image

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.preprocessing.regions import create_region_mask
from examiner.services.page_source import iter_page_sources

WIDTH = 600
HEIGHT = 300
BLANK = np.full((HEIGHT, WIDTH), 240, np.uint8)
LEFT_HALF = (0, 0, 300, 300)
RIGHT_HALF = (300, 0, 300, 300)
WHOLE = (0, 0, 600, 300)
CORNER = (450, 150, 150, 150)


def format_alto(body, size=(WIDTH, HEIGHT), unit="pixel"):
    size_attributes = f'WIDTH="{size[0]}" HEIGHT="{size[1]}"' if size else ""
    return (
        f'<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Description><MeasurementUnit>{unit}'
        f"</MeasurementUnit></Description><Layout><Page {size_attributes}>{body}</Page></Layout></alto>"
    )


def format_box(tag, box, children="", attributes=""):
    x, y, width, height = box
    return f'<{tag} HPOS="{x}" VPOS="{y}" WIDTH="{width}" HEIGHT="{height}" {attributes}>{children}</{tag}>'


def format_page_xml(*elements):
    return f'<PcGts><Page imageWidth="{WIDTH}" imageHeight="{HEIGHT}">{"".join(elements)}</Page></PcGts>'


def format_region(tag, box, children="", attributes=""):
    x, y, width, height = box
    points = f"{x},{y} {x + width},{y} {x + width},{y + height} {x},{y + height}"
    return f'<{tag} {attributes}><Coords points="{points}"/>{children}</{tag}>'


def read_selection_mask(image_path):
    encoder_input = next(iter_page_sources(image_path)).load_encoder_input()
    return create_region_mask(encoder_input.markup, np.eye(3), encoder_input.page.gray.shape).astype(bool)


def select_pixels(directory, xml, pixels=BLANK, **save_options):
    (directory / "a.xml").write_text(xml)
    return read_selection_mask(save_image(pixels, directory / "a.jpg", **save_options))


def create_mask(box, shape=BLANK.shape):
    x, y, width, height = box
    mask = np.zeros(shape, bool)
    mask[y : y + height, x : x + width] = True
    return mask


def create_exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def apply_orientation(pixels, orientation):
    image = Image.fromarray(pixels)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def assert_same_pixels(actual, expected):
    assert np.mean(actual != expected) < 0.01


@pytest.mark.parametrize("size", [(WIDTH, HEIGHT), None])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_layout_follows_exif_orientation_in_stored_frame(orientation, size, tmp_path):
    box = (50, 20, 200, 100)
    xml = format_alto(format_box("TextBlock", box), size)
    mask = select_pixels(tmp_path, xml, generate_page("Ada", 1)[40:340, 40:640], exif=create_exif(orientation))
    assert_same_pixels(mask, apply_orientation(create_mask(box), orientation))


@pytest.mark.parametrize("height", [HEIGHT, WIDTH], ids=["landscape", "square"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_layout_is_unchanged_in_displayed_frame(orientation, height, tmp_path):
    box = (350, 20, 200, 100)
    displayed = np.full((height, WIDTH), 245, np.uint8)
    displayed[20:120, 350:550] = generate_page("Ada", 1)[60:160, 60:260]
    stored = apply_orientation(displayed, {6: 8, 8: 6}.get(orientation, orientation))
    xml = format_alto(format_box("TextBlock", box), (WIDTH, height))
    mask = select_pixels(tmp_path, xml, stored, exif=create_exif(orientation))
    assert_same_pixels(mask, create_mask(box, displayed.shape))


@pytest.mark.parametrize("size", [None, (0, 0), ("", ""), (-1, -1), ("NaN", "NaN")])
@pytest.mark.parametrize(("unit", "side"), [("pixel", 300), ("mm10", 254), ("inch1200", 1200)])
def test_layout_converts_unit_without_page_size(unit, side, size, tmp_path):
    xml = format_alto(format_box("TextBlock", (0, 0, side, side)), size, unit)
    assert_same_pixels(select_pixels(tmp_path, xml, dpi=(300, 300)), create_mask(LEFT_HALF))


def test_layout_scales_to_reduced_image_without_page_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RETAINED_PIXEL_COUNT", BLANK.size // 3)
    mask = select_pixels(tmp_path, format_alto(format_box("TextBlock", LEFT_HALF), None))
    assert_same_pixels(mask, create_mask((0, 0, 150, 150), (150, 300)))


def test_layout_takes_page_size_from_margins_without_resolution(tmp_path):
    body = format_box("RightMargin", (50, 0, 50, 50)) + format_box("BottomMargin", (0, 45, 100, 5))
    xml = format_alto(body + format_box("TextBlock", (0, 0, 50, 50)), None, "mm10")
    assert_same_pixels(select_pixels(tmp_path, xml), create_mask(LEFT_HALF))


@pytest.mark.parametrize(("unit", "cause"), [("mm10", "no resolution to convert mm10"), ("pixel", "beyond the image")])
def test_layout_names_cause_for_undetermined_scale(unit, cause, tmp_path):
    with pytest.raises(UnreadableFileError, match=cause):
        select_pixels(tmp_path, format_alto(format_box("TextBlock", (0, 0, 2100, 2970)), None, unit))


@pytest.mark.parametrize("margin", ["TopMargin", "LeftMargin", "RightMargin", "BottomMargin"])
def test_layout_excludes_blocks_in_alto_margin(margin, tmp_path):
    body = f"<{margin}><ComposedBlock>{format_box('TextBlock', RIGHT_HALF)}</ComposedBlock></{margin}>"
    body += f"<PrintSpace>{format_box('TextBlock', LEFT_HALF)}</PrintSpace>"
    assert_same_pixels(select_pixels(tmp_path, format_alto(body)), create_mask(LEFT_HALF))


@pytest.mark.parametrize(
    "element",
    [
        format_region("GraphicRegion", CORNER, attributes='type="stamp"'),
        format_region("GraphicRegion", CORNER, format_region("TextRegion", CORNER)),
        format_region("ImageRegion", CORNER),
        format_region("MusicRegion", CORNER),
        format_region("CustomRegion", CORNER, attributes='type="StampZone"'),
        format_box("Illustration", CORNER),
        format_box("ComposedBlock", CORNER, format_box("TextBlock", CORNER), 'TYPE="Stamp"'),
    ],
    ids=["stamp", "text in graphic", "image", "music", "custom", "illustration", "composed"],
)
def test_layout_excludes_non_text_region(element, tmp_path):
    xml = format_page_xml(format_region("TextRegion", WHOLE), element)
    assert_same_pixels(select_pixels(tmp_path, xml), ~create_mask(CORNER))


def test_layout_keeps_text_inside_frame(tmp_path):
    xml = format_page_xml(format_region("GraphicRegion", WHOLE), format_region("TextRegion", LEFT_HALF))
    assert_same_pixels(select_pixels(tmp_path, xml), create_mask(LEFT_HALF))


@pytest.mark.parametrize(
    "table",
    [
        format_region("TableRegion", RIGHT_HALF, format_region("TableCell", CORNER)),
        format_region("TableRegion", RIGHT_HALF, format_region("TextRegion", CORNER)),
        format_region("TableRegion", CORNER),
    ],
    ids=["Transkribus cells", "PAGE cells", "no cells"],
)
def test_layout_includes_table(table, tmp_path):
    xml = format_page_xml(format_region("TextRegion", LEFT_HALF), table)
    assert_same_pixels(select_pixels(tmp_path, xml), create_mask(LEFT_HALF) | create_mask(CORNER))


@needs_data
@pytest.mark.parametrize(
    ("name", "upper_fraction", "lower_fraction"),
    [
        ("alto-exif-3", 1, 0),
        ("alto-size-0", 1, 1),
        ("alto-left-margin", 0.8, 0.8),
        ("page-stamp", 1, 0.82),
        ("page-table", 0.98, 1),
    ],
)
def test_layout_selects_expected_fraction_of_real_page(name, upper_fraction, lower_fraction):
    halves = np.array_split(read_selection_mask(DATA_DIRECTORY / "inputs" / f"{name}.jpg"), 2)
    assert [half.mean() for half in halves] == pytest.approx([upper_fraction, lower_fraction], abs=0.01)

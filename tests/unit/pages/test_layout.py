import contextlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import DATA_DIRECTORY, needs_data

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.page import EMPTY_MARKUP, Markup, Page
from examiner.pages.readers.decode import read_page
from examiner.pages.readers.layout.regions import read_layout

ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
<Tags><OtherTag ID="m" LABEL="MainZone"/><OtherTag ID="g" LABEL="MarginTextZone"/></Tags>
<Layout><Page WIDTH="200" HEIGHT="100"><PrintSpace>
<TextBlock TAGREFS="m" HPOS="0" VPOS="0" WIDTH="150" HEIGHT="100">
<TextLine><Shape><Polygon POINTS="0 10 150 10 150 30 0 30"/></Shape></TextLine></TextBlock>
<TextBlock TAGREFS="g" HPOS="150" VPOS="0" WIDTH="50" HEIGHT="100"/></PrintSpace></Page></Layout></alto>"""
PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageWidth="200" imageHeight="100">
<TextRegion type="paragraph"><Coords points="0,0 150,0 150,100 0,100"/>
<TextLine><Coords points="0,10 150,10 150,30 0,30"/></TextLine></TextRegion>
<TextRegion custom="structure {type:marginalia;}"><Coords points="150,0 200,0 200,100 150,100"/></TextRegion>
</Page></PcGts>"""


def parse_layout(text):
    """Read the XML `text` for a page of 400 x 200 pixels."""
    pixels = np.zeros((200, 400), np.uint8)
    image_content = cv2.imencode(".png", pixels)[1].tobytes()
    return read_layout(text.encode(), "a.xml", Page(pixels), image_content)


@pytest.mark.parametrize("text", [ALTO, PAGE])
def test_read_layout_scales_regions_and_lines_to_image(text):
    markup = parse_layout(text)
    assert [(region.include, region.points[2]) for region in markup.regions] == [
        (True, (300, 200)),
        (False, (400, 200)),
    ]
    assert markup.lines == (((0, 20), (300, 20), (300, 60), (0, 60)),)
    assert Markup.from_json(markup.to_json()) == markup


def test_read_layout_returns_empty_markup_for_other_xml():
    assert parse_layout("<TEI><Page/></TEI>") == EMPTY_MARKUP


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE a [<!ENTITY e "eeee">]><alto>&e;</alto>',
        "<a>" * (limits.MAX_NESTING_DEPTH + 1) + "</a>" * (limits.MAX_NESTING_DEPTH + 1),
        ALTO.replace('WIDTH="200"', 'WIDTH="50"'),
        ALTO[:-30],
    ],
    ids=["entities", "depth", "another shape", "truncated"],
)
def test_read_layout_raises_with_file_name_for_unusable_xml(text):
    with pytest.raises(UnreadableFileError, match=r"a\.xml"):
        parse_layout(text)


@given(st.sampled_from([ALTO, PAGE]), st.integers(0, 400), st.sampled_from(["", "nan", "-", '"', "1e99", "<", " 0"]))
def test_read_layout_returns_polygons_or_raises_for_corrupted_xml(text, index, replacement):
    with contextlib.suppress(UnreadableFileError):
        markup = parse_layout(text[:index] + replacement + text[index + 1 :])
        assert all(len(region.points) >= 3 for region in markup.regions)


@needs_data
@pytest.mark.parametrize("name", ["SimplePage.png", "wikitexte_0005.jpg"])
def test_read_layout_returns_regions_for_real_export(name):
    image_path = DATA_DIRECTORY / "formats" / name
    assert read_layout(image_path.with_suffix(".xml"), name, read_page(image_path), image_path).regions

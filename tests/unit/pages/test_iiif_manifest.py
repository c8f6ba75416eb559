import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import DATA_DIRECTORY, needs_data

from examiner.core.errors import ExaminerError
from examiner.pages import limits
from examiner.pages.readers.iiif.manifest import parse_manifest


def build_image(number):
    service = {"id": f"https://library.example/{number}", "type": "ImageService3"}
    return {"id": f"https://library.example/{number}.jpg", "type": "Image", "service": [service]}


@pytest.mark.parametrize("nil", ["rdf:nil", {"@id": "rdf:nil"}])
def test_parse_manifest_selects_first_image_of_choice_with_nil(nil):
    first_image = build_image(1)
    second_image = build_image(2)
    choices = [
        {"@type": "oa:Choice", "default": nil, "item": [first_image, second_image]},
        {"@type": "oa:Choice", "default": second_image, "item": nil},
        {"type": "Choice", "items": [nil, first_image]},
        {"@type": "oa:Choice", "default": nil},
    ]
    canvases = [{"images": [{"motivation": "sc:painting", "resource": choice}]} for choice in choices]
    manifest = parse_manifest(json.dumps({"sequences": [{"canvases": canvases}]}).encode())
    urls = [[image.url for image in canvas.images] for canvas in manifest.canvases]
    assert urls == [[first_image["id"]], [second_image["id"]], [first_image["id"]], []]


@pytest.mark.parametrize(
    "content", [b"[" * 1_000_000, b"[" * 200 + b"]" * 200, b" " * (limits.MAX_TEXT_BYTES + 1)], ids=range(3)
)
def test_parse_manifest_refuses_content_beyond_limits(content):
    with pytest.raises(ExaminerError, match="not a usable IIIF manifest"):
        parse_manifest(content)


KEYS = st.sampled_from(["items", "default", "item", "source", "selector", "service", "id", "width", "height", "type"])


@given(st.recursive(st.none() | st.floats() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_parse_manifest_returns_image_or_raises_examiner_error_for_any_json(value):
    with contextlib.suppress(ExaminerError):
        manifest = parse_manifest(json.dumps({"items": [{"items": [{"items": [{"body": value}]}]}]}).encode())
        assert manifest.canvases[0].images


@needs_data
@pytest.mark.parametrize(("version", "expected_size"), [(2, (1200, 1800)), (3, (1500, 2000))])
def test_parse_manifest_reads_real_manifest(version, expected_size):
    manifest = parse_manifest((DATA_DIRECTORY / "formats" / f"iiif-v{version}-manifest.json").read_bytes())
    assert manifest.label
    assert all(canvas.images[0].url.startswith("http") for canvas in manifest.canvases)
    assert manifest.canvases[0].images[0].size == expected_size

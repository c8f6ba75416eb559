"""The requests that obtain one IIIF image, from a server on loopback."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from support.iiif_server import render_source_image, run_iiif_server

from examiner.core.errors import UnreadableFileError
from examiner.core.progress import Progress
from examiner.pages.readers.iiif.download import TransientDownloadError, open_downloader
from examiner.pages.readers.iiif.image import download_page_image
from examiner.pages.readers.iiif.manifest import parse_manifest

TILES = {"tiles": [{"width": 256, "scaleFactors": [1, 2, 4]}]}
THUMBNAIL_SIZES = {"sizes": [{"width": 150, "height": 100}]}
REGION_PIXELS = np.s_[200:600, 300:900]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(Progress, "wait", lambda self, seconds: None)
    with run_iiif_server() as server:
        server.set_volume(1)
        yield server


def download_first_image(server):
    resource = parse_manifest(json.dumps(server.manifest).encode()).canvases[0].images[0]
    with open_downloader(server.manifest_url, Progress()) as downloader:
        return download_page_image(downloader, resource)


def get_source_pixels(server):
    return np.asarray(render_source_image("1", server.size))


def assert_pixels_match(image, expected):
    actual = np.asarray(Image.open(io.BytesIO(image.content)).convert("L"), dtype=int)
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < 25  # JPEG noise; a misaligned stroke differs by over 100


@pytest.mark.parametrize(
    ("version", "size", "expected"),
    [
        (1, (1200, 800), "full/0/native.jpg"),
        (2, (1200, 800), "full/0/default.jpg"),
        (3, (1200, 800), "max/0/default.jpg"),
        (3, (3600, 900), "3000,/0/default.jpg"),
    ],
)
def test_download_sends_one_image_request_for_unlimited_service(server, version, size, expected):
    server.version = version
    server.size = size
    server.set_manifest([{"id": f"{server.base_url}/1.jpg", "service": {"@id": f"{server.base_url}/1"}}])
    assert not download_first_image(server).is_derived
    assert server.requests == ["/1/info.json", f"/1/full/{expected}"]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("size_limits", [{"maxWidth": 900}, {"maxWidth": 5000, "maxHeight": 600}, {"maxArea": 540_000}])
def test_download_requests_largest_allowed_size_for_limited_service(server, version, size_limits):
    server.version = version
    server.limits = size_limits
    assert download_first_image(server).size == (900, 600)
    assert server.requests == ["/1/info.json", "/1/full/900,/0/default.jpg"]


@pytest.mark.parametrize("version", [2, 3])
def test_download_uses_largest_listed_size_for_level_0(server, version):
    server.version = version
    server.level = 0
    server.properties = {"sizes": [{"width": 900, "height": 600}, {"width": 150, "height": 100}], **TILES}
    assert download_first_image(server).size == (900, 600)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "settings",
    [
        {"version": 1, "level": 0, "properties": {"tile_width": 256, "scale_factors": [1, 2]}},
        {"version": 2, "level": 0, "properties": TILES | THUMBNAIL_SIZES},
        {"version": 3, "level": 0, "properties": TILES | THUMBNAIL_SIZES},
        {"limits": {"maxWidth": 300}, "properties": TILES},
        {"limits": {"maxWidth": 300}},
        {"version": 2, "undeclared_max_width": 300, "properties": TILES},
    ],
)
def test_download_stitches_tiles_when_full_image_is_too_small(server, settings):
    vars(server).update(settings)
    assert_pixels_match(download_first_image(server), get_source_pixels(server))


def test_download_stitches_coarser_tiles_for_large_image(server):
    server.size = (4203, 701)
    server.level = 0
    server.properties = TILES
    server.set_volume(1)
    assert download_first_image(server).size == (2102, 351)


def test_download_rejects_mosaic_with_missing_tile(server):
    server.level = 0
    server.properties = TILES
    server.get_error = lambda path: 404 if path.startswith("/1/256,256,") else None
    with pytest.raises(UnreadableFileError, match=r"only a thumbnail arrived: .*200 x 133 .*404"):
        download_first_image(server)


def test_download_skips_tiles_beyond_count_limit(server):
    server.level = 0
    server.properties = {"tiles": [{"width": 1, "scaleFactors": [1]}], "width": 10**9, "height": 10**9}
    server.list_static_paths = set
    with pytest.raises(UnreadableFileError, match="only a thumbnail"):
        download_first_image(server)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    "auth_service",
    [
        {"type": "AuthProbeService2"},
        {"@context": "http://iiif.io/api/auth/1/context.json", "profile": "http://iiif.io/api/auth/1/login"},
        {},
    ],
)
def test_download_uses_image_service_listed_after_auth_service(server, auth_service):
    image = server.build_image(1)
    image["service"].insert(0, {"id": f"{server.base_url}/login", **auth_service})
    server.set_manifest([image])
    assert download_first_image(server).size == (1200, 800)
    assert server.requests == ["/1/info.json", "/1/full/max/0/default.jpg"]


def test_download_succeeds_without_info_json(server):
    server.get_error = lambda path: 404 if path.endswith("info.json") else None
    assert download_first_image(server).size == (1200, 800)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"undeclared_max_width": 200}, "provides no larger one"),
        ({"size": (200, 133)}, "provides no larger one"),
        ({"get_error": lambda path: 401 if path.startswith("/1/") else None}, "401 Unauthorized"),
    ],
)
def test_download_rejects_thumbnail_with_cause(server, settings, cause):
    vars(server).update(settings)
    with pytest.raises(UnreadableFileError, match=f"only a thumbnail arrived: .*200 x 133 .*1,200.*{cause}"):
        download_first_image(server)


def test_download_rejects_reduced_image_during_outage(server):
    server.static_width = 700
    server.get_error = lambda path: 503 if path.startswith("/1/") else None
    with pytest.raises(TransientDownloadError, match="503"):
        download_first_image(server)


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize(
    "selector",
    [
        {"type": "ImageApiSelector", "region": "300,200,600,400"},
        {"type": "ImageApiSelector", "region": "pct:25,25,50,50"},
        {"type": "FragmentSelector", "value": "xywh=pixel:300,200,600,400"},
        [{"type": "SvgSelector"}, {"type": "FragmentSelector", "value": "xywh=percent:25,25,50,50"}],
    ],
)
def test_download_returns_selected_region(server, level, selector):
    server.level = level
    server.properties = TILES
    body = {"type": "SpecificResource", "source": server.build_image(1), "selector": selector}
    server.set_manifest([body], canvas_size=(600, 400))
    assert_pixels_match(download_first_image(server), get_source_pixels(server)[REGION_PIXELS])


def test_download_crops_mirrors_and_rotates_presentation_2_specific_resource(server):
    selector = {"@type": "iiif:ImageApiSelector", "region": "300,200,600,400", "rotation": "!90"}
    body = {"@type": "oa:SpecificResource", "full": server.build_image(1), "selector": selector}
    server.set_manifest([body], presentation_version=2, canvas_size=(400, 600))
    expected = np.rot90(np.fliplr(get_source_pixels(server)[REGION_PIXELS]), -1)
    assert_pixels_match(download_first_image(server), expected)


def test_download_crops_static_image_with_xywh_fragment(server):
    server.static_width = 1200
    body = {"id": f"{server.base_url}/1.jpg#xywh=300,200,600,400", "type": "Image", "width": 600, "height": 400}
    server.set_manifest([body], canvas_size=(600, 400))
    assert_pixels_match(download_first_image(server), get_source_pixels(server)[REGION_PIXELS])


def test_download_keeps_full_image_for_xywh_on_target(server):
    server.set_volume(1, canvas_size=(9000, 6000))
    server.manifest["items"][0]["items"][0]["items"][0]["target"] = "canvas#xywh=100,100,1200,800"
    image = download_first_image(server)
    assert (image.size, image.notice) == ((1200, 800), "")


@pytest.mark.parametrize(("region", "cause"), [("5000,0,10,10", "outside the image"), ("1,2", "not of the form")])
def test_download_rejects_invalid_region(server, region, cause):
    server.set_manifest([{"source": server.build_image(1), "selector": {"type": "ImageApiSelector", "region": region}}])
    with pytest.raises(UnreadableFileError, match=cause):
        download_first_image(server)


def test_downloader_refuses_private_host_for_public_manifest(server):
    with (
        open_downloader("https://library.example/manifest", Progress()) as downloader,
        pytest.raises(UnreadableFileError, match="own network"),
    ):
        downloader.fetch_bytes(server.manifest_url, 1000)
    assert not server.requests

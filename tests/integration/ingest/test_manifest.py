"""Adding a volume from a IIIF server on loopback."""

import hashlib
import json
import re
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest
from support.iiif_server import render_source_image, run_iiif_server

import examiner
from examiner.core.errors import Cancelled, ExaminerError
from examiner.core.progress import Progress
from examiner.pages.readers.iiif.manifest import parse_manifest
from examiner.services.ingest.manifest import _compute_directory_name


@pytest.fixture
def wait_durations(monkeypatch):
    """The duration in seconds of each call of `Progress.wait`, which returns at once."""
    wait_durations = []
    monkeypatch.setattr(Progress, "wait", lambda self, seconds: wait_durations.append(seconds))
    return wait_durations


@pytest.fixture
def server(wait_durations):
    with run_iiif_server() as server:
        server.size = (750, 500)
        yield server


def get_folios(collection):
    return [record.folio for record in collection.entries()]


def get_image_number(path):
    """Return the image number in a request's `path`, or 0 for the manifest."""
    return int(re.match(r"/(\d*)", path)[1] or 0)


@pytest.mark.parametrize(
    ("version", "credit"),
    [(2, {"attribution": "A library"}), (3, {"requiredStatement": {"value": {"en": ["<p>A library</p>"]}}})],
)
def test_add_manifest_stores_metadata_and_fetches_each_image_once(version, credit, server, empty_collection):
    server.set_volume(2, presentation_version=version, **credit)
    assert examiner.add_manifest(empty_collection, server.manifest_url).new == 2
    metadata = [(record.folio, record.shelfmark, record.attribution) for record in empty_collection.entries()]
    assert metadata == [("f1", "MS 1", "A library"), ("f2", "MS 1", "A library")]
    server.requests.clear()
    assert examiner.add_manifest(empty_collection, server.manifest_url).unchanged == 2
    assert server.requests == ["/manifest"]


def test_add_manifest_resumes_after_cancellation(server, empty_collection):
    server.set_volume(3)
    progress = Progress(lambda stage, count, total: count == 2 and progress.cancel())
    with pytest.raises(Cancelled):
        examiner.add_manifest(empty_collection, server.manifest_url, progress=progress)
    assert examiner.add_manifest(empty_collection, server.manifest_url).new == 3
    assert sum("default.jpg" in path for path in server.requests) == 3
    assert not list((empty_collection.folder / "downloads").iterdir())


def test_add_manifest_fetches_stitched_page_once(server, empty_collection):
    server.limits = {"maxWidth": 300}
    server.set_volume(1)
    assert examiner.add_manifest(empty_collection, server.manifest_url).new == 1
    server.requests.clear()
    assert examiner.add_manifest(empty_collection, server.manifest_url).unchanged == 1
    assert server.requests == ["/manifest"]


def test_add_manifest_skips_thumbnail_and_reports_reduced_page(server, empty_collection):
    server.static_width = 400
    server.undeclared_max_width = 200
    server.set_manifest([{"id": f"{server.base_url}/1.jpg"}, server.build_image(2) | {"id": None}])
    result = examiner.add_manifest(empty_collection, server.manifest_url)
    assert get_folios(empty_collection) == ["f1"]
    assert "0001 f1.jpg has a low resolution: the image has 400 x 266 pixels" in "".join(result.notices)
    assert str(result.skipped[0]).startswith("Skipped 0002 f2.jpg: only a thumbnail arrived")


@pytest.mark.parametrize("status", [403, 404, 410])
def test_add_manifest_continues_after_consecutive_missing_images(server, empty_collection, status):
    server.set_volume(8)
    server.get_error = lambda path: status if 1 <= get_image_number(path) <= 7 else None
    result = examiner.add_manifest(empty_collection, server.manifest_url)
    assert get_folios(empty_collection) == ["f8"]
    assert [str(status) in skipped.cause for skipped in result.skipped] == [True] * 7


def test_add_manifest_adds_other_pages_after_consecutive_server_errors(server, empty_collection):
    server.set_volume(9)
    server.get_error = lambda path: 500 if 1 <= get_image_number(path) <= 5 else None
    assert len(examiner.add_manifest(empty_collection, server.manifest_url).skipped) == 5
    assert get_folios(empty_collection) == ["f6", "f7", "f8", "f9"]


def test_add_manifest_stops_early_and_keeps_pages_when_server_is_down(server, empty_collection):
    server.set_volume(200)
    server.get_error = lambda path: 503 if get_image_number(path) > 1 else None
    with pytest.raises(ExaminerError, match=r"cannot be fetched: .*503.*\nSo far: 1 page added"):
        examiner.add_manifest(empty_collection, server.manifest_url)
    assert get_folios(empty_collection) == ["f1"]
    assert len(server.requests) < 25


def test_add_manifest_stops_early_when_connections_fail(server, empty_collection, tmp_path):
    server.set_volume(200)
    server.verify_request = lambda *_: server.requests.append("refused")  # closes each connection unanswered
    (tmp_path / "manifest.json").write_text(json.dumps(server.manifest))
    with pytest.raises(ExaminerError, match=r"cannot be fetched: the connection to 127\.0\.0\.1:\d+ failed"):
        examiner.add_manifest(empty_collection, str(tmp_path / "manifest.json"))
    assert len(server.requests) < 25


def test_add_manifest_waits_for_short_retry_after(server, empty_collection, wait_durations):
    statuses = iter([None, 429, 503])
    server.set_volume(1)
    server.retry_after = "7"
    server.get_error = lambda path: next(statuses, None)
    assert examiner.add_manifest(empty_collection, server.manifest_url).new == 1
    assert wait_durations == [7, 7]


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True), (403, False)])
def test_add_manifest_sends_no_request_after_long_retry_after(
    server, empty_collection, wait_durations, status, as_date
):
    expected_time = datetime.now(UTC) + timedelta(hours=1)
    server.set_volume(9)
    server.retry_after = format_datetime(expected_time, usegmt=True) if as_date else "3600"
    server.get_error = lambda path: status if get_image_number(path) else None
    with pytest.raises(ExaminerError, match="Add the manifest again after") as error_info:
        examiner.add_manifest(empty_collection, server.manifest_url)
    assert (server.requests, wait_durations) == (["/manifest", "/1/info.json"], [])
    retry_time = datetime.fromisoformat(re.search(r"after (.*) \(local", str(error_info.value))[1]).astimezone()
    assert abs(retry_time - expected_time) < timedelta(minutes=2)


def test_add_manifest_stops_when_rate_limit_persists(server, empty_collection, wait_durations):
    server.set_volume(9)
    server.retry_after = "7"
    server.get_error = lambda path: 429 if get_image_number(path) else None
    with pytest.raises(ExaminerError, match="Add the manifest again after"):
        examiner.add_manifest(empty_collection, server.manifest_url)
    assert (server.requests[1:], wait_durations) == (["/1/info.json"] * 5, [7] * 4)


def test_add_manifest_reports_unusable_canvases_and_keeps_numbering(server, empty_collection):
    polygon = {"source": server.build_image(3), "selector": {"type": "SvgSelector"}}
    server.set_manifest([None, server.build_image(2), polygon, 17, server.build_image(5)])
    result = examiner.add_manifest(empty_collection, server.manifest_url)
    assert [record.name for record in empty_collection.entries()] == ["0002 f2.jpg", "0005 f5.jpg"]
    assert [str(skipped) for skipped in result.skipped] == [
        "Skipped 0001 f1.jpg: the manifest has no image for this canvas.",
        "Skipped 0003 f3.jpg: its selector type 'SvgSelector' is not supported; only rectangles are.",
        "Skipped 0004 f4.jpg: its description in the manifest is malformed.",
    ]


def test_add_manifest_uses_largest_image_of_composite_canvas(server, empty_collection):
    server.set_volume(1)
    annotations = server.manifest["items"][0]["items"][0]["items"]
    annotations.insert(0, {"body": server.build_image(2), "target": "canvas#xywh=10,10,50,50"})
    result = examiner.add_manifest(empty_collection, server.manifest_url)
    assert "0001 f1 is composed of 2 images. Only the largest is used." in result.notices
    assert server.requests[1:] == ["/1/info.json", "/1/full/max/0/default.jpg"]


@pytest.mark.parametrize(
    ("version", "direction", "parts"),
    [
        (3, "left-to-right", ("left", "right")),
        (3, "right-to-left", ("right", "left")),
        (2, "right-to-left", ("right", "left")),
    ],
)
def test_add_manifest_orders_openings_by_viewing_direction(server, empty_collection, version, direction, parts):
    server.set_volume(2, presentation_version=version)
    server.manifest.get("sequences", [server.manifest])[0]["viewingDirection"] = direction
    examiner.add_manifest(empty_collection, server.manifest_url, openings=True)
    expected = [(folio, part) for folio in ("f1", "f2") for part in parts]
    assert [(record.folio, record.part) for record in empty_collection.entries()] == expected


def test_add_manifest_fetches_only_missing_pages_of_first_release_volume(server, empty_collection):
    server.set_manifest([server.build_image(1), None, server.build_image(3), server.build_image(4)])
    url = server.base_url
    legacy_reprs = [
        f"Leaf(label='f{n}', addresses=('{url}/{n}/full/max/0/default.jpg', '{url}/{n}.jpg'))" for n in (1, 3, 4)
    ]
    directory = (
        empty_collection.folder / "downloads" / hashlib.sha256(f"({', '.join(legacy_reprs)})".encode()).hexdigest()[:12]
    )
    directory.mkdir(parents=True)
    render_source_image("1", server.size).save(directory / "0001 f1.jpg")
    render_source_image("4", (200, 133)).save(directory / "0003 f4.jpg")
    examiner.add(empty_collection, [directory])
    for path in directory.iterdir():
        path.unlink()
    directory.rmdir()

    result = examiner.add_manifest(empty_collection, server.manifest_url)
    assert (result.new, result.unchanged) == (1, 2)
    assert server.requests[1:] == ["/3/info.json", "/3/full/max/0/default.jpg"]
    assert [record.name for record in empty_collection.entries()] == ["0001 f1.jpg", "0002 f3.jpg", "0003 f4.jpg"]
    assert "0003 f4.jpg is already there, but the image has 200 x 133 pixels" in "".join(result.notices)

    empty_collection.delete_pages([empty_collection.entries()[2].id])
    result = examiner.add_manifest(empty_collection, server.manifest_url)
    assert (result.new, result.unchanged) == (1, 2)
    assert "already there" not in "".join(result.notices)


def test_download_directory_name_is_stable():
    image = {"id": "https://example.org/1.jpg"}
    canvases = [{"label": "f1", "items": [{"items": [{"body": image}]}]}, {"label": "f2", "items": []}]
    volume = parse_manifest(json.dumps({"type": "Manifest", "items": canvases}).encode())
    assert _compute_directory_name(volume) == "27620a951b1b"


def test_add_sends_no_request_for_manifest_inside_directory(server, empty_collection, note_path, tmp_path, monkeypatch):
    monkeypatch.setattr(httpx.Client, "send", lambda *_, **__: pytest.fail("a request was sent"))
    server.set_volume(1)
    (tmp_path / "in").mkdir()
    note_path.copy_into(tmp_path / "in")
    (tmp_path / "in" / "manifest.json").write_text(json.dumps(server.manifest))
    assert examiner.add(empty_collection, [tmp_path / "in"]).new == 1

"""ZIP archives of pages, and the pairing of images with layout files."""

import struct
import zipfile
from pathlib import Path
from unittest import mock

import pytest
from support.archives import PAGE_XML, encode_png, write_zip

from examiner.core.errors import ExaminerError
from examiner.pages import archive
from examiner.pages.archive import MAX_MEMBER_BYTES
from examiner.pages.discovery import find_files, to_path_list
from examiner.pages.readers.layout.lookup import find_layout_file
from examiner.pages.source import get_change_signature, read_source
from examiner.services.page_source import Skipped, iter_page_sources

METS = """<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink"><fileSec>
<fileGrp><file ID="i"><FLocat xlink:href="{}"/></file></fileGrp>
<fileGrp><file ID="x"><FLocat xlink:href="{}"/></file></fileGrp></fileSec>
<structMap><div><div><fptr FILEID="i"/><fptr><area FILEID="x"/></fptr></div></div></structMap></mets>"""
ALTO = (
    "<alto><Description><sourceImageInformation><fileName>{}</fileName></sourceImageInformation></Description></alto>"
)


def patch_directory_entry(path, offset, value):
    content = bytearray(path.read_bytes())
    start = content.index(b"PK\x01\x02") + offset
    content[start : start + len(value)] = value
    path.write_bytes(content)


def get_skip_cause(path):
    (skipped,) = iter_page_sources(path)
    assert isinstance(skipped, Skipped)
    return skipped.cause


def test_to_path_list_accepts_one_path_or_several():
    assert to_path_list("scans/Ada") == to_path_list(Path("scans/Ada")) == [Path("scans/Ada")]
    assert to_path_list(iter(["a", Path("b")])) == [Path("a"), Path("b")]


@pytest.mark.parametrize("paths", ["", ["a", ""]])
def test_to_path_list_raises_for_empty_string(paths):
    with pytest.raises(ExaminerError, match="empty string"):
        to_path_list(paths)


def test_find_files_lists_only_pages_of_archive_in_natural_order(tmp_path):
    names = ["d/10.png", "d\\2.png", "../1.png", "d/", "d/mets.xml", "d/page/2.xml", "__MACOSX/d/2.png", "d/._2.png"]
    path = write_zip(tmp_path / "export.ZIP", dict.fromkeys(names, b""))
    expected = [path / "1.png", path / "d/2.png", path / "d/10.png"]
    assert find_files(path) == find_files(tmp_path) == expected
    assert find_files(path / "d") == expected[1:]


def test_find_files_decodes_utf8_name_without_flag(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"Zoë.png": b""})
    patch_directory_entry(path, 8, b"\0\0")
    assert find_files(path) == [path / "Zoë.png"]


@pytest.mark.parametrize("is_archived", [True, False], ids=["archive", "directory"])
@pytest.mark.parametrize(
    ("image_name", "layout_name", "layout", "other_files"),
    [
        ("a.png", "a.xml", "", {"METS.xml": METS.format("a.png", "a.xml")}),
        ("d/a.png", "d/page/a.xml", "", {"d/metadata.xml": "<trpDocMetadata/>"}),
        ("d/a.png", "d/alto/a.xml", "", {}),
        ("d/a.png", "d/page/0001.xml", PAGE_XML.format("C:\\scans\\A.PNG"), {"d/broken.xml": "<"}),
        ("a.png", "alto/0001.xml", ALTO.format("a.png"), {"alto/0000.xml": ALTO.format("b.png")}),
        ("d/images/a b.png", "d/xml/1.xml", "", {"d/mets.xml": METS.format("images/a%20b.png", "xml/1.xml")}),
    ],
    ids=["eScriptorium", "page directory", "alto directory", "PAGE name", "ALTO name", "METS"],
)
def test_find_layout_file_pairs_image(image_name, layout_name, layout, other_files, is_archived, tmp_path):
    root = write_zip(tmp_path / "export.zip", {image_name: b"", layout_name: layout, **other_files})
    if not is_archived:
        with zipfile.ZipFile(root) as zip_file:
            root = tmp_path / "export"
            zip_file.extractall(root)
    assert find_layout_file(root / image_name) == root / layout_name


def test_find_layout_file_ignores_stale_name_in_other_images_layout(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"1.png": b"", "2.png": b"", "1.xml": PAGE_XML.format("2.png")})
    assert find_layout_file(path / "2.png") is None


def test_open_source_parses_central_directory_once_for_all_members(tmp_path):
    path = write_zip(tmp_path / "a.zip", {f"{index}.png": str(index) for index in range(50)})
    with mock.patch.object(zipfile, "ZipFile", wraps=zipfile.ZipFile) as constructor:
        assert [int(read_source(member)) for member in find_files(path)] == list(range(50))
    assert constructor.call_count == 1


def test_open_source_follows_replaced_archive(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"a.png": b"old", "b.png": b""})
    signature = get_change_signature(path / "a.png")
    assert read_source(path / "a.png") == b"old"
    write_zip(path, {"a.png": b"new"})
    assert get_change_signature(path / "a.png") != signature
    assert read_source(path / "a.png") == b"new"
    with pytest.raises(FileNotFoundError):
        get_change_signature(path / "b.png")


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (8, b"\x01\0", "it is encrypted"),
        (10, b"\x09\0", "compression method, 9, is not supported"),
        (16, b"\0\0\0\0", "truncated or damaged"),
        (24, struct.pack("<I", 10), "truncated or damaged"),
        (24, struct.pack("<I", MAX_MEMBER_BYTES + 1), "above the limit of 500,000,000"),
    ],
    ids=["encrypted", "Deflate64", "CRC", "understated size", "size"],
)
def test_iter_page_sources_names_cause_for_unreadable_member(offset, value, cause, tmp_path):
    path = write_zip(tmp_path / "a.zip", {"a.png": encode_png()})
    patch_directory_entry(path, offset, value)
    assert cause in get_skip_cause(path)


@pytest.mark.parametrize(
    ("limit_name", "cause"),
    [
        ("MAX_MEMBER_COUNT", "it has 3 members"),
        ("MAX_EXPANDED_BYTES", "it expands to 30 bytes"),
        ("MAX_CENTRAL_DIRECTORY_BYTES", "list of members is larger"),
    ],
)
def test_iter_page_sources_refuses_archive_past_limit(limit_name, cause, tmp_path, monkeypatch):
    path = write_zip(tmp_path / "a.zip", {f"{index}.png": bytes(10) for index in range(3)})
    monkeypatch.setattr(archive, limit_name, 100 if "DIRECTORY" in limit_name else 2)
    assert cause in get_skip_cause(path)


@pytest.mark.parametrize(
    ("name", "members", "cause"),
    [
        ("a.zip", {"inner.zip": b"PK\x03\x04"}, "nested"),
        ("a.zip", {"page/a.xml": PAGE_XML}, "no page images"),
        ("a.zip", {"d/a.png": b"1", "d\\a.png": b"2"}, "two different members"),
        ("a.zip", {"[Content_Types].xml": "", "word/media/1.png": ""}, "office document"),
        ("a.zip", {"mimetype": "", "Thumbnails/thumbnail.png": ""}, "office document"),
        ("a.docx", {"[Content_Types].xml": "", "word/media/1.png": ""}, "not an image"),
    ],
)
def test_iter_page_sources_names_cause_for_unusable_archive(name, members, cause, tmp_path):
    assert cause in get_skip_cause(write_zip(tmp_path / name, members))


def test_iter_page_sources_names_cause_for_truncated_archive(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"a.png": encode_png()})
    path.write_bytes(path.read_bytes()[:-40])
    assert "the archive is truncated or damaged" in get_skip_cause(path)

"""ZIP archives as the input of `add`, `query` and `compare`."""

import pytest
from support.archives import PAGE_XML, encode_png, write_zip

import examiner
from examiner.pages.source import read_source


@pytest.mark.parametrize("in_place", [False, True])
def test_add_stores_members_and_layout_without_extracting(in_place, empty_collection, tmp_path):
    members = {
        "Ada/1.png": encode_png(),
        "Ada/page/0001.xml": PAGE_XML.format("1.png"),
        "Ben/2.png": encode_png("Ben"),
    }
    path = write_zip(tmp_path / "export.zip", members)
    result = examiner.add(empty_collection, [path], writers_from_folders=True, in_place=in_place)
    assert (result.new, result.skipped) == (2, [])
    ada_record, ben_record = empty_collection.entries()
    assert (ada_record.writer, ben_record.writer) == ("Ada", "Ben")
    assert empty_collection.get_markup(ada_record).regions[0].points[2] == (700, 400)
    assert read_source(empty_collection.get_original_path(ben_record)) == members["Ben/2.png"]
    assert set(tmp_path.iterdir()) == {path, empty_collection.folder}


def test_query_and_compare_score_member_like_extracted_file(known_collection, note_path, scan_directory, tmp_path):
    path = write_zip(tmp_path / "note.zip", {"note.png": note_path.read_bytes()})
    (member_answer,) = examiner.query(known_collection, [path])
    (file_answer,) = examiner.query(known_collection, [note_path])
    assert member_answer.writers == file_answer.writers
    known_path = write_zip(
        tmp_path / "Cy.zip", {file.name: file.read_bytes() for file in (scan_directory / "Cy").iterdir()}
    )
    assert examiner.compare(path, [known_path]).score == pytest.approx(
        examiner.compare(note_path, [scan_directory / "Cy"]).score
    )

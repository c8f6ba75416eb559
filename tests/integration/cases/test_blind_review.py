from dataclasses import replace

import pytest
from support.samples import generate_page, save_image

import examiner
from examiner.core.errors import ExaminerError
from examiner.services.cases.blind_review import (
    begin_blind_review,
    describe_blind_review,
    find_open_reviews,
    load_review_state,
    record_blind_view,
)
from examiner.services.cases.questioned_pages import store_questioned_pages
from examiner.services.page_source import list_page_sources


@pytest.fixture
def questioned_record(known_collection, note_path):
    return store_questioned_pages(known_collection, list_page_sources(note_path, "questioned"))[0]


def test_description_claims_blind_when_view_precedes_every_answer(known_collection, note_path, questioned_record):
    state = begin_blind_review(known_collection, questioned_record, known_collection.entries())
    assert [sample.letter for sample in state.samples] == list("ABCDEF")
    assert find_open_reviews(known_collection) == {(questioned_record.sha256, 1)}
    record_blind_view(known_collection, questioned_record, "Sample B")
    list(examiner.query(known_collection, [note_path]))
    description = describe_blind_review(known_collection, questioned_record)
    assert description.startswith("A blind review of note.png began")
    assert f"B: {state.samples[1].title}" in description
    assert description.endswith("The view: Sample B")
    assert find_open_reviews(known_collection) == set()
    assert examiner.verify(known_collection).problems == []


def test_description_denies_blind_after_query_during_review(known_collection, note_path, questioned_record, tmp_path):
    begin_blind_review(known_collection, questioned_record, known_collection.entries())
    list(examiner.query(known_collection, [note_path.copy(tmp_path / "renamed.png")]))
    record_blind_view(known_collection, questioned_record, "Sample B")
    assert "It does not count as blind" in describe_blind_review(known_collection, questioned_record)


def test_description_makes_no_claim_for_altered_log(known_collection, questioned_record):
    begin_blind_review(known_collection, questioned_record, known_collection.entries())
    record_blind_view(known_collection, questioned_record, "Sample B")
    with known_collection.catalog.write_transaction() as connection:
        connection.execute("UPDATE audit SET details = replace(details, 'Sample B', 'Sample C')")
    assert "has been altered" in describe_blind_review(known_collection, questioned_record)


def test_description_makes_no_claim_for_view_stored_in_page_row(known_collection, questioned_record):
    assert describe_blind_review(known_collection, questioned_record) is None
    description = describe_blind_review(known_collection, replace(questioned_record, blind_view="Sample B"))
    assert "blind" not in description
    assert description.endswith("The view: Sample B")


def test_description_warns_of_lost_records_after_recovery(known_collection, questioned_record):
    known_collection.append_audit_record("new catalogue", {"set_aside": None})
    begin_blind_review(known_collection, questioned_record, known_collection.entries())
    record_blind_view(known_collection, questioned_record, "Sample B")
    assert "may lack earlier answers" in describe_blind_review(known_collection, questioned_record)


def test_review_does_not_begin_after_pooled_query(known_collection, note_path, questioned_record, tmp_path):
    first_path = save_image(generate_page("Cy", 8), tmp_path / "first.png")
    list(examiner.query(known_collection, [first_path, note_path], pool=True))
    assert not begin_blind_review(known_collection, questioned_record, known_collection.entries()).is_open
    with pytest.raises(ExaminerError, match="no open blind review"):
        record_blind_view(known_collection, questioned_record, "Sample B")
    assert load_review_state(known_collection, replace(questioned_record, number=2)).can_begin


def test_review_does_not_begin_after_report(known_collection, questioned_record):
    known_collection.append_audit_record("report", {"pages": [questioned_record.sha256], "sha256": "0" * 64})
    assert not begin_blind_review(known_collection, questioned_record, known_collection.entries()).is_open

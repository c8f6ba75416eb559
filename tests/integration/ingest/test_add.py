"""Adding files to a collection."""

import os
import shutil
import signal

import h5py
import numpy as np
import pytest
from distributed import Client, LocalCluster
from PIL import Image
from support.samples import create_blank_page, generate_page, save_image, stack_images
from threadpoolctl import threadpool_limits

import examiner
from examiner.core.errors import Cancelled, UnreadableFileError
from examiner.core.progress import Progress
from examiner.encoders.registry import load_model
from examiner.services.cases.edit import relocate_originals
from examiner.services.identification.search_index import load_index
from examiner.services.ingest.add import retry_skipped_files
from examiner.store.feature_cache import THUMBNAIL_KIND


def load_vectors_by_name(collection):
    search_index = load_index(collection, "stroke")
    return {
        record.name: vector.tolist() for record, vector in zip(search_index.records, search_index.vectors, strict=True)
    }


def take_snapshot(collection):
    """Return the pages, the newest audit records and the file paths of `collection`."""
    return collection.entries(), collection.get_audit_records(9), sorted(collection.folder.rglob("*"))


def find_on_disk(collection, byte_strings):
    """Return, for each of `byte_strings`, whether it occurs in the files of `collection`."""
    content = b"".join(path.read_bytes() for path in collection.folder.rglob("*") if path.is_file())
    return [byte_string in content for byte_string in byte_strings]


def test_add_changes_nothing_when_files_are_already_stored(known_collection, scan_directory):
    expected_snapshot = take_snapshot(known_collection)
    result = examiner.add(known_collection, [scan_directory], writers_from_folders=True)
    assert (result.new, result.unchanged) == (0, 10)
    assert take_snapshot(known_collection) == expected_snapshot
    for record in known_collection.entries():
        expected_content = (scan_directory / record.writer / record.name).read_bytes()
        assert known_collection.get_original_path(record).read_bytes() == expected_content


def test_add_reports_new_label_for_stored_page_without_writer(known_collection, note_path):
    examiner.add(known_collection, [note_path])
    assert (
        examiner.add(known_collection, [note_path], writer="Cy").summary
        == "0 pages added, 1 already there, 1 of those now labelled."
    )
    assert examiner.add(known_collection, [note_path], writer="Cy").summary == "0 pages added, 1 already there."


def test_add_continues_and_allows_retry_after_unreadable_file(known_collection, note_path, tmp_path):
    input_directory = save_image(create_blank_page(), tmp_path / "in" / "blank.png").parent
    (input_directory / "cut.png").write_bytes(note_path.read_bytes()[:3000])
    save_image(generate_page("Ada", 3), input_directory / "good.png")
    result = examiner.add(known_collection, [input_directory], writer="Ada")
    assert (result.new, [skipped.path.name for skipped in result.skipped]) == (2, ["cut.png"])
    assert "blank.png is kept but cannot be matched" in result.notices[0]
    assert "blank.png" not in load_vectors_by_name(known_collection)
    shutil.copy(note_path, input_directory / "cut.png")
    assert retry_skipped_files(known_collection).new == 1
    assert known_collection.get_skipped_files() == []
    assert examiner.select(known_collection, ["cut.png"])[0].writer == "Ada"


def test_add_skips_stored_file_with_another_writer(known_collection, scan_directory):
    (skipped,) = examiner.add(known_collection, [scan_directory / "Ada" / "ada-1.png"], writer="Ben").skipped
    assert "'Ben'" in skipped.cause and "'Ada'" in skipped.cause
    assert examiner.select(known_collection, ["ada-1.png"])[0].writer == "Ada"


def test_add_keeps_finished_pages_after_cancellation(empty_collection, scan_directory):
    progress = Progress(lambda stage, count, total: count == 3 and progress.cancel())
    with pytest.raises(Cancelled):
        examiner.add(empty_collection, [scan_directory], progress=progress)
    assert len(empty_collection.entries()) == 3
    assert examiner.add(empty_collection, [scan_directory]).new == 7


def test_remove_erases_original_thumbnail_and_vector(known_collection):
    (record,) = examiner.select(known_collection, ["cy-1.png"])
    byte_strings = [
        known_collection.features.get_feature(record, kind).values.tobytes()[-300:]
        for kind in (THUMBNAIL_KIND, load_model("stroke").identity)
    ]
    byte_strings.append(known_collection.get_original_path(record).read_bytes()[-300:])

    assert all(find_on_disk(known_collection, byte_strings))
    examiner.remove(known_collection, [record])
    assert not any(find_on_disk(known_collection, byte_strings))
    assert (len(load_vectors_by_name(known_collection)), examiner.verify(known_collection).problems) == (9, [])


def test_in_place_originals_are_verified_relocated_and_never_deleted(empty_collection, scan_directory, tmp_path):
    archive_directory = shutil.copytree(scan_directory / "Ada", tmp_path / "archive")
    examiner.add(empty_collection, [archive_directory], in_place=True)
    assert not (empty_collection.folder / "originals").exists()
    moved_directory = archive_directory.rename(tmp_path / "moved")
    assert len(examiner.verify(empty_collection).problems) == 2
    assert relocate_originals(empty_collection, moved_directory) == 2
    assert examiner.verify(empty_collection).problems == []
    save_image(create_blank_page(), moved_directory / "ada-1.png")
    with pytest.raises(UnreadableFileError, match="has changed"):
        empty_collection.get_original_path(empty_collection.entries()[0])
    examiner.remove(empty_collection, empty_collection.entries())
    assert len(list(moved_directory.iterdir())) == 2


def test_add_stores_two_pages_for_opening(empty_collection, note_path, tmp_path):
    opening = np.hstack(np.split(stack_images(generate_page("Ada", 3)[:560], generate_page("Cy", 3)[:560]), 2))
    examiner.add(empty_collection, [save_image(opening, tmp_path / "opening.png")], openings=True)
    right_match, left_match = next(examiner.query(empty_collection, [note_path])).matches
    assert (right_match.entry.part, left_match.entry.part) == ("right", "left")
    assert right_match.score > left_match.score + 0.2


def test_query_uses_only_text_region_with_layout_file(known_collection, tmp_path):
    main_text = generate_page("Dee", 5, line_count=3)
    page = stack_images(main_text, generate_page("Ada", 5))
    height, width = main_text.shape
    outline = f'<Coords points="0,0 {width},0 {width},{height} 0,{height}"/>'
    (tmp_path / "leaf.xml").write_text(f"<PcGts><Page><TextRegion>{outline}</TextRegion></Page></PcGts>")
    assert next(examiner.query(known_collection, [save_image(page, tmp_path / "leaf.png")])).candidates == ["Dee"]


def test_add_stores_each_page_of_pdf(empty_collection, tmp_path):
    first_image, second_image = (Image.fromarray(generate_page("Ada", seed)) for seed in (1, 2))
    first_image.save(tmp_path / "letters.pdf", save_all=True, append_images=[second_image])
    examiner.add(empty_collection, [tmp_path / "letters.pdf"])
    assert [record.title for record in empty_collection.entries()] == ["letters.pdf, page 1", "letters.pdf, page 2"]


def test_export_writes_vectors_as_plain_hdf5(known_collection, tmp_path):
    assert examiner.export(known_collection, tmp_path / "out.h5") == 10
    with h5py.File(tmp_path / "out.h5") as file:
        names = file["file"].asstr()[:].tolist()
        assert dict(zip(names, file["vectors"][:].tolist(), strict=True)) == load_vectors_by_name(known_collection)
        assert file["writer"].asstr()[names.index("cy-1.png")] == "Cy"


def test_add_computes_same_vectors_when_cluster_worker_is_killed(empty_collection, scan_directory, tmp_path):
    local_collection = examiner.Collection(tmp_path / "local.examiner", create=True)
    with threadpool_limits(1):  # as on Dask's workers; BLAS rounds differently with more threads
        examiner.add(local_collection, [scan_directory])
    expected_vectors = load_vectors_by_name(local_collection)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        worker_pid = cluster.workers[0].pid
        progress = Progress(lambda stage, count, total: count == 2 and os.kill(worker_pid, signal.SIGKILL))
        result = examiner.add(empty_collection, [scan_directory], scheduler=client.scheduler.address, progress=progress)
        assert result.new == 10
        assert cluster.workers[0].pid != worker_pid
    assert load_vectors_by_name(empty_collection) == expected_vectors

import cv2
import numpy as np
import pytest
from skimage import data
from support.samples import create_blank_page, generate_page, render_typed_page, save_image

import examiner
from examiner.core.vectors import l2_normalize
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.scoring.embedding import QueryEmbedding
from examiner.scoring.evidence import evaluate_evidence
from examiner.scoring.gallery import Gallery
from examiner.services.identification.outliers import find_outlier_pages


def query_image(collection, pixels, directory):
    (answer,) = examiner.query(collection, [save_image(pixels, directory / "questioned.png")])
    return answer


def get_scores_by_file_name(collection, questioned_path):
    (answer,) = examiner.query(collection, [questioned_path])
    return {match.entry.name: match.score for match in answer.matches}


def test_query_returns_candidate_for_known_writer(known_collection, note_path):
    (answer,) = examiner.query(known_collection, [note_path])
    assert (answer.verdict, answer.candidates, answer.copy_of) == ("candidate", ["Cy"], None)
    assert answer.writers[0].log10_lr > 2 > answer.writers[1].log10_lr


def test_query_returns_no_candidate_for_absent_writer(known_collection, tmp_path):
    answer = query_image(known_collection, generate_page("a stranger", 1), tmp_path)
    assert (answer.verdict, answer.candidates, len(answer.matches)) == ("no-candidate", [], 10)
    assert "excludes nobody" in answer.explanation


@pytest.mark.parametrize("create_image", [create_blank_page, render_typed_page, data.camera, data.brick, data.coins])
def test_query_returns_no_candidate_for_image_without_handwriting(create_image, known_collection, tmp_path):
    answer = query_image(known_collection, create_image(), tmp_path)
    assert answer.verdict != "candidate"
    assert all((writer.log10_lr or 0) < 1 for writer in answer.writers)


def test_query_ranks_without_ratio_for_too_few_letters(known_collection, tmp_path):
    answer = query_image(
        known_collection, np.pad(generate_page("Cy", 9, line_count=1)[:, :180], 60, constant_values=245), tmp_path
    )
    assert (answer.verdict, answer.writers[0].log10_lr) == ("too-little-writing", None)


def test_query_is_not_comparable_for_capitals_against_cursive(known_collection, tmp_path):
    answer = query_image(known_collection, generate_page("Cy", 9, is_capitals=True), tmp_path)
    assert (answer.verdict, answer.writers[0].log10_lr) == ("not-comparable", None)


def test_query_returns_both_candidates_for_indistinguishable_writers(known_collection, note_path, tmp_path):
    examiner.add(known_collection, [save_image(generate_page("Cy", 3), tmp_path / "twin.png")], writer="Twin")
    assert sorted(next(examiner.query(known_collection, [note_path])).candidates) == ["Cy", "Twin"]


@pytest.mark.parametrize("line_count", [5, 22])
def test_query_reports_copy_for_rescan_of_known_page(line_count, known_collection, tmp_path):
    page = generate_page("Ben", 3, line_count)
    examiner.add(known_collection, [save_image(page, tmp_path / "known.png")], writer="Ben")
    rescan = cv2.warpAffine(page, cv2.getRotationMatrix2D((0, 0), -2, 0.8), page.shape[::-1], borderValue=245)
    answer = query_image(known_collection, rescan, tmp_path)
    assert (answer.copy_of.name, answer.writers[0].log10_lr) == ("known.png", None)


def test_outlier_search_finds_mislabeled_page(known_collection):
    assert find_outlier_pages(known_collection) == []
    examiner.label(known_collection, examiner.select(known_collection, ["ben-1.png"]), "Ada")
    assert [record.name for record in find_outlier_pages(known_collection)] == ["ben-1.png"]


def test_page_scores_are_independent_of_labels_and_page_order(
    known_collection, empty_collection, scan_directory, note_path
):
    examiner.add(empty_collection, sorted(scan_directory.rglob("*.png"), reverse=True))
    expected_scores = get_scores_by_file_name(known_collection, note_path)
    assert get_scores_by_file_name(empty_collection, note_path) == pytest.approx(expected_scores, abs=1e-4)


@pytest.mark.parametrize("writer_count", [2, 14, 20, 300, 3000])
def test_false_alarm_rate_stays_low_for_any_gallery_size(writer_count):
    """Styles vary in a low-dimensional subspace, as real ones do, so the best of many impostors scores high."""
    rng = np.random.default_rng(writer_count)
    axes = l2_normalize(rng.normal(size=(150, 2048)))
    styles = l2_normalize(rng.normal(size=(writer_count + 100, 150)) @ axes)

    def generate_vectors(writer_indices):
        noise = l2_normalize(rng.normal(size=(len(writer_indices), 2048)))
        return l2_normalize(styles[writer_indices] + 0.7 * noise).astype(np.float32)

    gallery = Gallery(
        encoder=load_model(DEFAULT_MODEL_NAME).encoder,
        vectors=generate_vectors(range(writer_count)),
        letter_counts=np.full(writer_count, 300),
        script_types=np.zeros(writer_count, int),
        writers=[f"{index:04}" for index in range(writer_count)],
    )

    def find_candidates(writer_indices):
        queries = [
            QueryEmbedding(vector[None], 300, ScriptType.HANDWRITING) for vector in generate_vectors(writer_indices)
        ]
        return [
            evaluate_evidence(gallery, query, gallery.compute_scores(query.vectors)).candidates for query in queries
        ]

    absent_writer_indices = range(writer_count, writer_count + 100)
    assert sum(map(bool, find_candidates(absent_writer_indices))) <= 2
    assert find_candidates([0, 1]) == [[0], [1]]


def test_compare_gives_ratio_without_collection(scan_directory, note_path):
    same_writer = examiner.compare(note_path, [scan_directory / "Cy"])
    other_writer = examiner.compare(note_path, [scan_directory / "Ben"])
    assert same_writer.log10_lr > 2
    assert other_writer.log10_lr < 0
    assert "if the known writer wrote it" in same_writer.statement
    assert examiner.compare(note_path, [note_path]).log10_lr is None


def test_query_scores_higher_for_pooled_pages(known_collection, tmp_path):
    paths = [save_image(generate_page("Dee", seed, line_count=1), tmp_path / f"{seed}.png") for seed in (5, 6, 7)]
    (pooled_answer,) = examiner.query(known_collection, paths, pool=True)
    separate_answers = list(examiner.query(known_collection, paths))
    assert pooled_answer.candidates == ["Dee"]
    assert pooled_answer.writers[0].score > max(answer.writers[0].score for answer in separate_answers)

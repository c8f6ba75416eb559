"""Identify three lines by each of 150 known and 75 absent writers, under each simulated degradation.

With the argument `standard`, measure the standard pipeline instead of the default model.
"""

import sys

import numpy as np
from common import print_header, print_row, read_dataset_labels
from standard_pipeline import StandardEncoder

from examiner.core.errors import NoWritingError
from examiner.core.parallel import map_parallel
from examiner.core.process_settings import configure_process
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.pages.page import Page
from examiner.pages.readers.decode import read_page
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.scoring.embedding import QueryEmbedding
from examiner.scoring.evidence import evaluate_evidence
from examiner.scoring.gallery import Gallery
from examiner.synthesis.degradations import DEGRADATIONS, crop_excerpt

WRITER_BY_PATH = read_dataset_labels("dev/english")
PATHS_IN_WRITER_ORDER = sorted(WRITER_BY_PATH, key=WRITER_BY_PATH.get)
KNOWN_PATHS = PATHS_IN_WRITER_ORDER[::2]
QUESTIONED_PATHS = PATHS_IN_WRITER_ORDER[1::2]
ABSENT_WRITER_PATHS = list(read_dataset_labels("dev/strangers"))
WRITER_COUNT = len(KNOWN_PATHS)
DEGRADATION_NAMES = list(DEGRADATIONS)
QUESTIONED_LINE_COUNT = 3
VECTOR_LENGTH = 2048


class DefaultSystem:
    column_names = ("Top-1", "Named", "Misnamed", "False alarms")
    query_paths = QUESTIONED_PATHS + ABSENT_WRITER_PATHS

    def __init__(self):
        self._encoder = load_model(DEFAULT_MODEL_NAME).encoder

    def encode_page(self, gray):
        encoder_input = EncoderInput(Page(gray))
        try:
            vectors = [self._encoder.encode(encoder_input), *self._encoder.encode_augmented_queries(encoder_input)]
        except NoWritingError:
            return QueryEmbedding(np.zeros((1, VECTOR_LENGTH), np.float32), 1, ScriptType.HANDWRITING)
        ink = encoder_input.ink
        return QueryEmbedding(np.array(vectors, np.float32), ink.letter_count, ink.script_type)

    def run_queries(self, known_embeddings, queries):
        """Return the known writers' score matrix, and one array of flags for each of `column_names`."""
        gallery = Gallery(
            self._encoder,
            np.array([embedding.vectors[0] for embedding in known_embeddings]),
            np.array([embedding.letter_count for embedding in known_embeddings]),
            np.array([embedding.script_type for embedding in known_embeddings]),
            [f"{index:03}" for index in range(WRITER_COUNT)],
        )
        writer_scores = []
        has_candidate = []
        for query in queries:
            scores = gallery.compute_scores(query.vectors)
            writer_scores.append(scores.writer_scores)
            has_candidate.append(bool(evaluate_evidence(gallery, query, scores).candidates))
        score_matrix = np.array(writer_scores[:WRITER_COUNT])
        is_correct = score_matrix.argmax(1) == np.arange(WRITER_COUNT)
        is_named = np.array(has_candidate[:WRITER_COUNT])
        return score_matrix, [is_correct, is_correct & is_named, ~is_correct & is_named, has_candidate[WRITER_COUNT:]]


class StandardSystem(StandardEncoder):
    column_names = ("Top-1",)
    query_paths = QUESTIONED_PATHS

    def run_queries(self, known_vectors, queries):
        score_matrix = np.array(queries) @ np.array(known_vectors).T
        return score_matrix, [score_matrix.argmax(1) == np.arange(WRITER_COUNT)]


def encode_degraded_pages(system, paths, degradation_names, line_count=None):
    """Encode `paths[n]` under `degradation_names[n]`, cropped to `line_count` lines if that is given."""

    def encode_degraded_page(index):
        gray = read_page(paths[index]).gray
        rng = np.random.default_rng([index, bool(line_count)])
        if line_count:
            gray = crop_excerpt(gray, rng, line_count)
        return system.encode_page(DEGRADATIONS[degradation_names[index]](gray, rng))

    return list(map_parallel(encode_degraded_page, range(len(paths))))


def print_search_result(system, title, known_embeddings, queries):
    score_matrix, flag_columns = system.run_queries(known_embeddings, queries)
    print_row(title, *(f"{100 * np.mean(flags):.1f}" for flags in flag_columns))
    return score_matrix


def print_mismatched_result(system, queries_by_degradation):
    """Give each known page a random degradation, and each query any degradation but its own writer's."""
    rng = np.random.default_rng(0)
    degradation_count = len(DEGRADATION_NAMES)
    known_indices = rng.integers(degradation_count, size=len(system.query_paths))
    query_indices = (known_indices + rng.integers(1, degradation_count, len(known_indices))) % degradation_count
    known_embeddings = encode_degraded_pages(system, KNOWN_PATHS, [DEGRADATION_NAMES[i] for i in known_indices])
    queries = [queries_by_degradation[DEGRADATION_NAMES[index]][row] for row, index in enumerate(query_indices)]
    score_matrix = print_search_result(system, "condition shared with wrong writers only", known_embeddings, queries)
    np.fill_diagonal(score_matrix, -np.inf)
    shared_percentage = 100 * np.mean(known_indices[score_matrix.argmax(1)] == query_indices[:WRITER_COUNT])
    print(f"\nThe closest wrong writer shares the note's condition in {shared_percentage:.0f}%;")
    print(f"chance is {100 / degradation_count:.0f}%.")


def main():
    configure_process()
    system = StandardSystem() if sys.argv[1:] == ["standard"] else DefaultSystem()
    print_header("Condition", *system.column_names)
    clean_embeddings = encode_degraded_pages(system, KNOWN_PATHS, ["clean"] * WRITER_COUNT)
    queries_by_degradation = {}
    for name in DEGRADATION_NAMES:
        names = [name] * len(system.query_paths)
        queries_by_degradation[name] = encode_degraded_pages(system, system.query_paths, names, QUESTIONED_LINE_COUNT)
        print_search_result(system, name, clean_embeddings, queries_by_degradation[name])
    photographed_embeddings = encode_degraded_pages(system, KNOWN_PATHS, ["photograph"] * WRITER_COUNT)
    title = "known pages photographed, felt-pen note"
    print_search_result(system, title, photographed_embeddings, queries_by_degradation["felt pen"])
    print_mismatched_result(system, queries_by_degradation)


if __name__ == "__main__":
    main()

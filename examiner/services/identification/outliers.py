"""Find known pages that are dissimilar to their writer's other pages."""

from examiner.encoders.registry import DEFAULT_MODEL_NAME
from examiner.scoring.outliers import find_outlier_rows
from examiner.services.identification.search_index import load_index
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord


def find_outlier_pages(collection: Collection) -> list[PageRecord]:
    """Return the encoded pages that may have a wrong label, another hand or another style, by the default model."""
    search_index = load_index(collection, DEFAULT_MODEL_NAME)
    return [search_index.records[row] for row in find_outlier_rows(search_index.gallery)]

import pytest

from examiner.reporting.user_crops import UserCrop, load_user_crops, serialize_user_crops
from examiner.store.page_record import PageRecord


def test_serialize_user_crops_returns_format_1_text():
    crop = UserCrop(7, (1.5, 2, 30, 40), "Open loop", arrows=((3, 4, 5, 6),))
    expected = '[{"page": 7, "box": [1.5, 2, 30, 40], "caption": "Open loop", "arrows": [[3, 4, 5, 6]]}]'
    assert serialize_user_crops([crop]) == expected
    assert serialize_user_crops([]) == ""


@pytest.mark.parametrize("page_key", [7, "questioned:abc:1:"])
def test_load_user_crops_inverts_serialization_for_stored_and_unsaved_pages(page_key):
    crops = [UserCrop(page_key, (1.5, 2, 30, 40), "Жанна", arrows=((3, 4, 5, 6),)), UserCrop(page_key, (0, 0, 1, 1))]
    record = PageRecord(1, "a" * 64, "note.png", chart=serialize_user_crops(crops))
    assert load_user_crops(record) == crops

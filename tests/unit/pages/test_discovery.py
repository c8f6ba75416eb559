from hypothesis import given
from hypothesis import strategies as st

from examiner.pages.discovery import find_files
from examiner.pages.names import get_natural_sort_key


def test_find_files_returns_only_pages_in_natural_order_for_directory_with_link_cycle(tmp_path):
    for name in ("10r.png", "2v.png", "2r.png", ".DS_Store", "._2r.png", "Thumbs.db", "labels.csv"):
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [file.name for file in find_files([tmp_path])] == ["2r.png", "2v.png", "10r.png"]


@given(st.integers(0, 10**9), st.integers(0, 10**9))
def test_get_natural_sort_key_orders_numbers_by_value(first_number, second_number):
    first_key = get_natural_sort_key(f"f{first_number}r")
    second_key = get_natural_sort_key(f"F0{second_number}r")
    assert (first_key < second_key) == (first_number < second_number)

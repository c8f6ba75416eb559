import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from skimage import data
from support.samples import generate_page, save_image

import examiner
from examiner.services.hands.decisions import get_foliation_changes, get_move_changes, get_rename_changes
from examiner.services.hands.export import write_distances_csv, write_pages_csv, write_tei
from examiner.services.hands.results import NO_HAND


def get_page_hand_names(collection, **options):
    result = examiner.hands(collection, **options)
    return [result.get_hand_name(leaf.hand) for leaf in result.leaves]


def test_hands_locates_change_at_line_for_two_scribes(volume_collection):
    result = examiner.hands(volume_collection)
    hands = [leaf.hand for leaf in result.leaves]
    assert (hands[:7], hands[8:]) == ([1] * 7, [2] * 6 + [None])
    (change,) = result.changes
    assert result.describe_change(change) == "f4v.png, line 5: Hand 1 gives way to Hand 2"


def test_hands_finds_one_hand_for_one_scribe(empty_collection, volume_directory):
    examiner.add(empty_collection, sorted(volume_directory.iterdir())[:7])
    assert get_page_hand_names(empty_collection) == ["Hand 1"] * 7


def test_hands_groups_by_writer_without_changes_for_shuffled_pages(empty_collection, scan_directory, tmp_path):
    paths = np.random.default_rng(0).permutation(sorted(scan_directory.rglob("*.png")))
    examiner.add(empty_collection, [path.copy(tmp_path / f"{index}.png") for index, path in enumerate(paths)])
    result = examiner.hands(empty_collection)
    hand_writer_pairs = {(leaf.hand, path.parent) for leaf, path in zip(result.leaves, paths, strict=True)}
    assert len(result.names) == len(hand_writer_pairs) == 5
    assert result.changes == []


@pytest.mark.parametrize("page_count", [1, 2, 3])
def test_hands_separates_pages_by_different_writers(page_count, empty_collection, scan_directory):
    examiner.add(empty_collection, sorted(scan_directory.rglob("*-1.png"))[:page_count])
    assert len(set(get_page_hand_names(empty_collection))) == page_count


def test_hand_name_persists_after_regrouping_and_applies_to_new_page(volume_collection, tmp_path):
    volume_collection.edit_pages(get_rename_changes(examiner.hands(volume_collection), 2, "Corrector"))
    examiner.add(volume_collection, [save_image(generate_page("Ben", 40), tmp_path / "new.png")])
    result = examiner.hands(volume_collection)
    hand_by_name = {leaf.entry.name: result.get_hand_name(leaf.hand) for leaf in result.leaves}
    assert hand_by_name["new.png"] == hand_by_name["f6r.png"] == "Corrector"
    assert sum(bool(record.hand) for record in volume_collection.entries()) == 1
    assert all("Corrector" in get_page_hand_names(volume_collection, split=split) for split in (-1, 1))


def test_hands_follow_merge_undo_and_move(volume_collection):
    original_names = get_page_hand_names(volume_collection)
    result = examiner.hands(volume_collection)
    undo_changes = volume_collection.edit_pages(get_rename_changes(result, 2, "Hand 1"))
    assert set(get_page_hand_names(volume_collection)) == {"Hand 1", NO_HAND}
    volume_collection.edit_pages(undo_changes)
    assert get_page_hand_names(volume_collection) == original_names
    volume_collection.edit_pages(get_move_changes(result, [result.leaves[0].entry], "Hand 2"))
    assert get_page_hand_names(volume_collection)[:7] == ["Hand 2"] + ["Hand 1"] * 6


def test_hands_orders_pages_by_folio(volume_collection):
    volume_collection.edit_pages(get_foliation_changes(volume_collection.entries()[::-1], "3v"))
    leaves = examiner.hands(volume_collection).leaves
    assert [(leaf.entry.name, leaf.title) for leaf in (leaves[0], leaves[-1])] == [
        ("f8r.png", "3v"),
        ("f1r.png", "10v"),
    ]


def test_exports_escape_hand_names(volume_collection, tmp_path):
    volume_collection.edit_pages(get_rename_changes(examiner.hands(volume_collection), 1, "=1+1 <b>&"))
    result = examiner.hands(volume_collection)
    write_pages_csv(result, tmp_path / "hands.csv")
    write_distances_csv(result, tmp_path / "distances.csv")
    write_tei(result, tmp_path / "hands.xml")
    pages = list(csv.DictReader((tmp_path / "hands.csv").read_text("utf-8-sig").splitlines()))
    assert (pages[0]["hand"], pages[7]["change_at_line"]) == ("'=1+1 <b>&", "5")
    distances = np.loadtxt(tmp_path / "distances.csv", delimiter=",", skiprows=1, usecols=range(1, 15))
    assert distances == pytest.approx(distances.T, abs=2e-4)
    assert distances[0, 0] == 0 <= distances[0, 1] < distances[0, 9]
    tei = ElementTree.parse(tmp_path / "hands.xml")
    assert tei.findtext(".//{*}handNote") == "=1+1 <b>&"
    assert [shift.get("new") for shift in tei.iterfind(".//{*}handShift")] == ["#hand1", "#hand2"]


def test_hands_ignores_pictures_and_photograph_background(volume_collection, tmp_path):
    leaf = generate_page("Ada", 20, line_count=9)
    photograph = np.full((leaf.shape[0] + 400, leaf.shape[1] + 300, 3), 25, np.uint8)
    photograph[100:-300, 150:-150] = leaf[..., None] * np.array([1, 0.93, 0.8])
    color_chart = np.random.default_rng(0).integers(0, 255, (2, 9, 3), np.uint8)
    photograph[-260:-100, 200:920] = color_chart.repeat(80, 0).repeat(80, 1)
    photograph[-80:-20, 150:-150] = 240  # a ruler
    photograph[-80:-50, 150:-150:12] = 0  # its ticks
    images = {"leaf": photograph, "portrait": data.coffee(), "binding": data.gravel(), "coins": data.coins()}
    examiner.add(volume_collection, [save_image(pixels, tmp_path / f"{name}.png") for name, pixels in images.items()])
    hands = {leaf.entry.name.removesuffix(".png"): leaf.hand for leaf in examiner.hands(volume_collection).leaves}
    assert [hands[name] for name in images] == [hands["f1r"], None, None, None]

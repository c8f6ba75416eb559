"""Fixtures that all tests share. Each collection fixture is a fresh copy of a template that is encoded once."""

import os
import shutil

import pytest
from hypothesis import settings
from support.samples import ROOT_DIRECTORY, SYNTHETIC_HANDS, create_blank_page, generate_page, save_image, stack_images

import examiner
from examiner.core.process_settings import configure_process

configure_process()
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Mark every test outside `unit/` as slow."""
    for item in items:
        if not item.path.is_relative_to(ROOT_DIRECTORY / "tests" / "unit"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="session")
def qt_application(qapp):
    """Create the QApplication first: a report would create a QGuiApplication, under which no widget can exist."""


@pytest.fixture(autouse=True)
def isolated_user_directories(tmp_path_factory, monkeypatch):
    home_directory = tmp_path_factory.mktemp("home")
    for name in ("CACHE", "CONFIG", "STATE", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home_directory / name.lower()))


@pytest.fixture(scope="session")
def scan_directory(tmp_path_factory):
    """One subdirectory for each of five writers, with two pages in each."""
    directory = tmp_path_factory.mktemp("known") / "scans"
    for writer in SYNTHETIC_HANDS:
        for seed in (1, 2):
            save_image(generate_page(writer, seed), directory / writer / f"{writer.lower()}-{seed}.png")
    return directory


@pytest.fixture(scope="session")
def note_path(tmp_path_factory):
    """A questioned page by Cy, in a broader pen."""
    return save_image(generate_page("Cy", 9, stroke_width_px=5), tmp_path_factory.mktemp("questioned") / "note.png")


@pytest.fixture(scope="session")
def known_collection_template(scan_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("known-template") / "case.examiner"
    examiner.add(examiner.Collection(directory, create=True), [scan_directory], writers_from_folders=True)
    return directory


@pytest.fixture
def known_collection(known_collection_template, tmp_path):
    """The pages of `scan_directory`, labeled."""
    return examiner.Collection(shutil.copytree(known_collection_template, tmp_path / "case.examiner"))


@pytest.fixture
def empty_collection(tmp_path):
    return examiner.Collection(tmp_path / "empty.examiner", create=True)


@pytest.fixture(scope="session")
def volume_directory(tmp_path_factory):
    """A volume in which Ada writes 1r to 4r, Ben takes over at the fifth line of 4v, and 8r is blank."""
    directory = tmp_path_factory.mktemp("volume") / "leaves"
    upper_half = generate_page("Ada", 30, line_count=4)[:-45]
    lower_half = generate_page("Ben", 30, line_count=5)[45:]
    pages = [
        *(generate_page("Ada", seed) for seed in range(7)),
        stack_images(upper_half, lower_half),
        *(generate_page("Ben", seed) for seed in range(6)),
        create_blank_page(),
    ]
    for index, page in enumerate(pages):
        save_image(page, directory / f"f{index // 2 + 1}{'rv'[index % 2]}.png")
    return directory


@pytest.fixture(scope="session")
def volume_collection_template(volume_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("volume-template") / "volume.examiner"
    examiner.add(examiner.Collection(directory, create=True), [volume_directory])
    return directory


@pytest.fixture
def volume_collection(volume_collection_template, tmp_path):
    """The pages of `volume_directory`, unlabeled."""
    return examiner.Collection(shutil.copytree(volume_collection_template, tmp_path / "volume.examiner"))

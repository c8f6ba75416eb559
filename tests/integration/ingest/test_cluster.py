"""Dask workers leave no readable evidence on their disks."""

import shutil
import tempfile
from pathlib import Path

import dask
import pytest
from distributed import LocalCluster, spill
from support.samples import generate_page, save_image

import examiner
from examiner.store.feature_cache import THUMBNAIL_KIND

LAYOUT = '<PcGts><Page><TextRegion><Coords points="0,0 700,0 700,400 0,400"/></TextRegion></Page></PcGts>'


@pytest.fixture
def spilled_contents(monkeypatch):
    """The content of every spill file that Dask writes, read before Dask can delete it."""
    contents = []
    write_spill_file = spill.Slow.__setitem__

    def record_spill_file(self, key, value):
        write_spill_file(self, key, value)
        contents.extend(path.read_bytes() for path in Path(self.d.directory).iterdir())

    monkeypatch.setattr(spill.Slow, "__setitem__", record_spill_file)
    return contents


@pytest.fixture
def scheduler_address(tmp_path):
    """A cluster in this process whose worker spills every result, uncompressed."""
    config = {"distributed.worker.memory.target": 1e-10, "distributed.worker.memory.spill-compression": False}
    with (
        dask.config.set(config),
        LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=None,
            memory_limit="20GB",
            local_directory=str(tmp_path / "worker"),
        ) as cluster,
    ):
        yield cluster.scheduler_address


def test_add_writes_no_evidence_on_spilling_worker(
    empty_collection, scheduler_address, spilled_contents, tmp_path, monkeypatch
):
    image_path = save_image(generate_page("Ada", 1), tmp_path / "scans" / "secret-note.png")
    (tmp_path / "scans" / "0001.xml").write_text(LAYOUT.replace("<Page", '<Page imageFilename="secret-note.png"'))
    archive_path = shutil.make_archive(tmp_path / "export", "zip", image_path.parent)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # any temporary file would fail

    assert examiner.add(empty_collection, [archive_path], writer="Ada Lovelace", scheduler=scheduler_address).new == 1

    (record,) = empty_collection.entries()
    assert empty_collection.get_markup(record).regions[0].points[2] == (700, 400)
    assert len(spilled_contents) >= 3  # the model, the files and the result
    thumbnail = empty_collection.features.get_feature(record, THUMBNAIL_KIND).values.tobytes()
    for plaintext in (image_path.read_bytes()[:200], thumbnail[:200], b"TextRegion", b"secret-note", b"Ada Lovelace"):
        assert not any(plaintext in content for content in spilled_contents)

"""A program that changes a collection and prints a line after each job, for test_faults.py to kill.

Usage: crash_worker.py COLLECTION PAGE_DIRECTORY SEED
"""

import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import examiner

JOB_COUNT = 200


@dataclass(frozen=True)
class Job:
    """An idempotent change to the page of one file."""

    action: str  # "add", "label" or "remove"
    path: Path
    writer: str  # used only by "label"


def run_job(collection: examiner.Collection, job: Job) -> None:
    if job.action == "add":
        examiner.add(collection, [job.path])
        return
    records = [record for record in collection.entries() if record.name == job.path.name]
    if job.action == "label":
        examiner.label(collection, records, job.writer)
    else:
        examiner.remove(collection, records)


def generate_jobs(page_directory: Path, seed: int) -> Iterator[Job]:
    """Yield random jobs. Adding one page at a time creates small segments, which triggers compaction."""
    rng = random.Random(seed)
    paths = sorted(page_directory.iterdir())
    for job_index in range(JOB_COUNT):
        path = rng.choice(paths)
        action = rng.choice(["add", "add", "label", "remove"])
        yield Job(action, path, writer=f"{seed}-{job_index}")


def main() -> None:
    collection_directory, page_directory, seed = sys.argv[1:]
    collection = examiner.Collection(collection_directory)
    for job in generate_jobs(Path(page_directory), int(seed)):
        run_job(collection, job)
        print("finished", flush=True)


if __name__ == "__main__":
    main()

"""Who wrote this? The services that the window and the command line also call. See docs/commands.md."""

import os
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from examiner.core.errors import Cancelled, ExaminerError
    from examiner.core.progress import Progress
    from examiner.services.cases.edit import label, remove
    from examiner.services.cases.report import report
    from examiner.services.cases.selection import select
    from examiner.services.evaluate import evaluate
    from examiner.services.export import export
    from examiner.services.hands.grouping import hands
    from examiner.services.identification.answer import Answer
    from examiner.services.identification.compare import compare
    from examiner.services.identification.query import query
    from examiner.services.ingest.add import add
    from examiner.services.ingest.manifest import add_manifest
    from examiner.services.ingest.recover import recover_originals
    from examiner.services.page_source import Skipped
    from examiner.services.train.train import train
    from examiner.store.collection import Collection
    from examiner.store.verify import verify

# onnxruntime writes a device id and starts its uploader on import, before `disable_telemetry_events` can run.
# Every entry point, Dask workers included, imports this package first, and child processes inherit the variable.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Answer",
    "Cancelled",
    "Collection",
    "ExaminerError",
    "Progress",
    "Skipped",
    "add",
    "add_manifest",
    "compare",
    "evaluate",
    "export",
    "hands",
    "label",
    "query",
    "recover_originals",
    "remove",
    "report",
    "select",
    "train",
    "verify",
]
_MODULE_BY_NAME = {
    "Answer": "services.identification.answer",
    "Cancelled": "core.errors",
    "Collection": "store.collection",
    "ExaminerError": "core.errors",
    "Progress": "core.progress",
    "Skipped": "services.page_source",
    "add": "services.ingest.add",
    "add_manifest": "services.ingest.manifest",
    "compare": "services.identification.compare",
    "evaluate": "services.evaluate",
    "export": "services.export",
    "hands": "services.hands.grouping",
    "label": "services.cases.edit",
    "query": "services.identification.query",
    "recover_originals": "services.ingest.recover",
    "remove": "services.cases.edit",
    "report": "services.cases.report",
    "select": "services.cases.selection",
    "train": "services.train.train",
    "verify": "store.verify",
}


def __getattr__(name: str) -> Any:
    """Import the public name `name` on first use, so that `examiner --help` does not import numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'examiner' has no attribute '{name}'")
    return resolve_name(f"examiner.{_MODULE_BY_NAME[name]}:{name}")


def __dir__() -> list[str]:
    return __all__

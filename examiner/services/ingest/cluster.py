"""Encode on a Dask cluster that the user runs and names. Its workers need the same version of Examiner.

The workers are the user's processes, so the tasks change none of their process-wide settings.
"""

import logging
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from examiner.core.errors import ExaminerError, MissingExtraError, UnreadableFileError
from examiner.encoders.model import Model
from examiner.services.ingest.cluster_payload import EncryptedPayload, PayloadCipher
from examiner.services.ingest.encoding import EncodingOutcome, encode_source
from examiner.services.page_source import PageSource, Skipped

_logger = logging.getLogger(__name__)

_CONNECT_TIMEOUT_SECONDS = 10
_PENDING_TASKS_PER_THREAD = 2


def encode_on_cluster(address: str, model: Model, sources: Iterable[PageSource]) -> Generator[EncodingOutcome]:
    """Yield `encode_source(model, source)` for each of `sources`, computed by the scheduler at `address`.

    Files are sent to the workers, which decode them from memory and need no shared disk.
    """
    if not find_spec("distributed"):
        raise MissingExtraError("Encoding on a cluster", "cluster")
    from distributed import Client, KilledWorker

    try:
        with Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False) as client:
            _logger.info("Connected to a Dask cluster")
            yield from _run_encoding_tasks(client, model, sources)
    except (OSError, ValueError, KilledWorker) as error:
        raise ExaminerError(f"The cluster at {address} failed: {error}. Run the command again to go on.") from error


def _run_encoding_tasks(client: Any, model: Model, sources: Iterable[PageSource]) -> Generator[EncodingOutcome]:
    """Submit a task for each of `sources`, a few ahead of the results. A multi-page file is uploaded once."""
    cipher = PayloadCipher()
    model_future = _upload_value(client, cipher, model)
    pending_futures: deque[Any] = deque()
    uploaded_files = None
    files_future = None
    for source in sources:
        page_files = source.find_page_files()
        if page_files != uploaded_files:
            try:
                files_future = _upload_value(client, cipher, source.load_page_files())
            except UnreadableFileError as error:
                yield Skipped(source.path, str(error))
                continue
            uploaded_files = page_files
        source_payload = cipher.encrypt_value(source)
        future = client.submit(
            _encode_on_worker, cipher, model.identity, model_future, source_payload, files_future, pure=False
        )
        pending_futures.append(future)
        while len(pending_futures) > _get_max_pending_task_count(client):
            yield cipher.decrypt_value(pending_futures.popleft().result())
    while pending_futures:
        yield cipher.decrypt_value(pending_futures.popleft().result())


def _get_max_pending_task_count(client: Any) -> int:
    """Ask the scheduler each time, because workers may join or leave."""
    thread_count = sum(client.nthreads().values())
    return _PENDING_TASKS_PER_THREAD * max(1, thread_count)


def _upload_value(client: Any, cipher: PayloadCipher, value: object) -> Any:
    """Return a future of the encrypted `value`. A task, unlike scattered data, is run again when its worker dies."""
    return client.submit(_return_payload, cipher.encrypt_value(value), pure=False)


def _return_payload(payload: EncryptedPayload) -> EncryptedPayload:
    return payload


def _encode_on_worker(
    cipher: PayloadCipher,
    model_identity: str,
    model_payload: EncryptedPayload,
    source_payload: EncryptedPayload,
    files_payload: EncryptedPayload,
) -> EncryptedPayload:
    """Encode one page on a Dask worker, and return the encrypted EncodingOutcome."""
    model = cipher.decrypt_value(model_payload)
    if model.identity != model_identity:
        raise ExaminerError("A worker has another version of Examiner, so its vectors could not be compared.")
    source = replace(cipher.decrypt_value(source_payload), files=cipher.decrypt_value(files_payload))
    return cipher.encrypt_value(encode_source(model, source))

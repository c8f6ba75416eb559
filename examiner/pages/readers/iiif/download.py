"""Download with retries. No other module uses the network, and this one only for a manifest that the user names."""

import ipaddress
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import httpx

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.core.progress import Progress

_MAX_ATTEMPT_COUNT = 5
_INITIAL_BACKOFF_SECONDS = 0.5
_TIMEOUT_SECONDS = 30
_MAX_WAIT_SECONDS = 600
_MAX_RETRY_AFTER_SECONDS = 10 * 365 * 24 * 3600  # a larger value is clamped, so that the date cannot overflow
_TRANSIENT_STATUS_CODES = (408, 429, 500, 502, 503, 504)
_MISSING_STATUS_CODES = (404, 410)

_logger = logging.getLogger(__name__)


class TransientDownloadError(UnreadableFileError):
    """A request failed with a connection error or a transient status code, so it may succeed later."""


class RateLimitError(ExaminerError):
    """The server asks for a delay that is too long to wait for. No further request may be sent."""

    def __init__(self, host: str, delay_seconds: float) -> None:
        # The time is printed without seconds, so it is rounded up.
        retry_time = (datetime.now(UTC) + timedelta(seconds=delay_seconds + 59)).astimezone()
        super().__init__(
            f"The server {host} asks for no more requests for now. "
            f"Add the manifest again after {retry_time:%Y-%m-%d %H:%M} (local time) to continue."
        )


class Downloader:
    """Sends GET requests one at a time, retries transient failures and obeys `Retry-After`."""

    def __init__(self, client: httpx.Client, progress: Progress) -> None:
        self._client = client
        self._progress = progress
        # These get one attempt per URL until they respond again, so that an outage is detected quickly.
        self._failing_hosts: set[str] = set()

    def fetch_bytes(self, url: str, max_bytes: int) -> bytes:
        """Return the response body.

        Raises:
            RateLimitError: The caller must stop sending requests.
            TransientDownloadError: Every attempt failed.
            UnreadableFileError: The URL is invalid, missing or forbidden, or the body exceeds `max_bytes`.
        """
        try:
            return self._fetch_with_retries(httpx.URL(url), max_bytes)
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, httpx.TooManyRedirects, UnicodeError) as error:
            raise UnreadableFileError(f"{url!r} is not a usable web address") from error

    def _fetch_with_retries(self, url: httpx.URL, max_bytes: int) -> bytes:
        host = url.netloc.decode()
        attempt_count = 0
        while True:
            self._progress.raise_if_cancelled()
            backoff_seconds = _INITIAL_BACKOFF_SECONDS * 2**attempt_count
            attempt_count += 1
            is_last_attempt = attempt_count == _MAX_ATTEMPT_COUNT
            try:
                with self._client.stream("GET", url) as response:
                    if response.status_code not in _TRANSIENT_STATUS_CODES:
                        self._failing_hosts.discard(host)
                    if response.is_success:
                        return self._read_body(response, max_bytes)
            except httpx.UnsupportedProtocol, httpx.TooManyRedirects:
                raise
            except httpx.HTTPError as error:
                cause = f"the connection to {host} failed ({error})"
                _logger.info("Attempt %d raised %s", attempt_count, type(error).__name__)
            else:
                cause = f"the server answered {response.status_code} {response.reason_phrase}"
                delay_seconds = _parse_retry_after(response.headers.get("Retry-After", ""))
                _logger.info(
                    "Attempt %d got status %d, Retry-After %.0f s", attempt_count, response.status_code, delay_seconds
                )
                if delay_seconds > _MAX_WAIT_SECONDS and response.status_code not in _MISSING_STATUS_CODES:
                    raise RateLimitError(response.url.host, delay_seconds)
                if response.status_code not in _TRANSIENT_STATUS_CODES:
                    raise UnreadableFileError(cause)
                if delay_seconds or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
                    if is_last_attempt:
                        raise RateLimitError(response.url.host, delay_seconds or _MAX_WAIT_SECONDS)
                    self._progress.wait(delay_seconds or backoff_seconds)
                    continue
            if is_last_attempt or host in self._failing_hosts:
                self._failing_hosts.add(host)
                raise TransientDownloadError(cause)
            self._progress.wait(backoff_seconds)

    def _read_body(self, response: httpx.Response, max_bytes: int) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            self._progress.raise_if_cancelled()
            body += chunk
            if len(body) > max_bytes:
                raise UnreadableFileError(f"it is larger than {max_bytes:,} bytes")
        _logger.debug("Downloaded %d bytes", len(body))
        return bytes(body)


@contextmanager
def open_downloader(manifest: str, progress: Progress) -> Iterator[Downloader]:
    """Open a downloader for the file or URL `manifest`. A public manifest may not refer to private hosts."""
    allows_private_hosts = "://" not in manifest or _is_private_host(_parse_host(manifest))

    def check_host(request: httpx.Request) -> None:
        if _is_private_host(request.url.host) and not allows_private_hosts:
            raise UnreadableFileError(f"{request.url.host} is on your own network, and the manifest is not")

    with httpx.Client(
        follow_redirects=True,
        timeout=_TIMEOUT_SECONDS,
        headers={"User-Agent": "Examiner (handwriting comparison)"},
        event_hooks={"request": [check_host]},
    ) as client:
        yield Downloader(client, progress)


def _parse_host(url: str) -> str:
    try:
        return httpx.URL(url).host
    except (httpx.InvalidURL, UnicodeError) as error:
        raise ExaminerError(f"{url!r} is not a usable web address.") from error


def _is_private_host(host: str) -> bool:
    """Return whether `host` is a non-global IP address or a local name. The name is not resolved."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def _parse_retry_after(value: str) -> float:
    """Return the delay in seconds from either form in RFC 9110, or 0 if `value` is invalid."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return min(float(value), _MAX_RETRY_AFTER_SECONDS)
    try:
        retry_time = parsedate_to_datetime(value)
    except ValueError, OverflowError:
        return 0
    delay = retry_time.replace(tzinfo=retry_time.tzinfo or UTC) - datetime.now(UTC)
    return min(max(0, delay.total_seconds()), _MAX_RETRY_AFTER_SECONDS)

"""Page titles with enough of the path to tell files of one name apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from examiner.store.page_record import PageRecord

_HASH_PREFIX_LENGTH = 12


class PageTitles:
    """Titles that are unique among the files of `records` and `paths`."""

    def __init__(self, records: Iterable[PageRecord] = (), paths: Iterable[str] = ()) -> None:
        self._hashes_by_path: dict[str, set[str]] = defaultdict(set)
        for record in records:
            self._hashes_by_path[record.path].add(record.sha256)
        distinct_paths = {*self._hashes_by_path, *paths}
        self._suffix_counts = Counter(suffix for path in distinct_paths for suffix in _iterate_suffixes(path))

    def get_title(self, record: PageRecord) -> str:
        """Return `record.title` with the shortest unique path suffix, and a hash prefix if even the path is shared."""
        suffixes = (suffix for suffix in _iterate_suffixes(record.path) if suffix.endswith(record.name))
        unique_suffix = next((suffix for suffix in suffixes if self._suffix_counts[suffix] <= 1), record.path)
        title = unique_suffix.removesuffix(record.name) + record.title
        if len(self._hashes_by_path.get(record.path, ())) > 1:
            return f"{title} [{record.sha256[:_HASH_PREFIX_LENGTH]}]"
        return title


def _iterate_suffixes(path: str) -> Iterator[str]:
    """Yield the last component of `path`, then the last two, and so on up to `path` itself."""
    for separator in reversed(list(re.finditer(r"[/\\]", path))):
        yield path[separator.end() :]
    yield path

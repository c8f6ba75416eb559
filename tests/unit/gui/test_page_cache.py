"""The limits of the cache of rendered pages."""

from types import SimpleNamespace

from examiner.gui.models.page_cache import PageCache


def add_pages(cache, **pixel_counts_by_key):
    for key, pixel_count in pixel_counts_by_key.items():
        cache.add_page(key, SimpleNamespace(pixel_count=pixel_count))


def get_cached_keys(cache, keys):
    return "".join(key for key in keys if cache.get_page(key))


def test_page_cache_evicts_least_recently_used_page_above_page_limit():
    cache = PageCache(max_page_count=2)
    add_pages(cache, a=1, b=1)
    cache.get_page("a")
    add_pages(cache, c=1)
    assert get_cached_keys(cache, "abc") == "ac"


def test_page_cache_exempts_only_newest_page_from_pixel_limit():
    cache = PageCache(max_pixel_count=100)
    add_pages(cache, a=60, b=40, c=500)
    assert get_cached_keys(cache, "abc") == "abc"
    add_pages(cache, d=1)
    assert get_cached_keys(cache, "abcd") == "d"

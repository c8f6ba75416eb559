from examiner.reporting.page_titles import PageTitles
from examiner.store.page_record import PageRecord


def test_get_title_returns_shortest_unique_suffix_for_shared_file_name():
    records = [
        PageRecord(1, "a" * 64, "1.png", "/scans/Ada/requested"),
        PageRecord(2, "b" * 64, "1.png", "/scans/Ben/requested"),
        PageRecord(3, "c" * 64, "1.png", "C:\\scans\\Cy"),
        PageRecord(4, "d" * 64, "2.pdf", "/scans", number=2, page_count=3),
        PageRecord(5, "e" * 64, "3.png", "/scans"),
        PageRecord(6, "f" * 64, "3.png", "/scans"),
    ]
    assert list(map(PageTitles(records).get_title, records)) == [
        "Ada/requested/1.png",
        "Ben/requested/1.png",
        "Cy\\1.png",
        "2.pdf, page 2",
        "3.png [eeeeeeeeeeee]",
        "3.png [ffffffffffff]",
    ]

"""The stored form of markup. Its hash is a key in existing collections, so the text must never change."""

import pytest

from examiner.pages.page import Markup, Region

TRIANGLE = ((0.5, 1.0), (20, 1e-07), (3, 40.25))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (Markup(), ""),
        (Markup(quarter_turns=0), '{"regions": [], "turns": 0, "lines": []}'),
        (
            Markup(regions=(Region.from_box(1, 2, 3, 4),)),
            '{"regions": [{"points": [[1, 2], [3, 2], [3, 4], [1, 4]], "include": true}], "turns": null, "lines": []}',
        ),
        (
            Markup(regions=(Region(TRIANGLE, include=False),), quarter_turns=3, lines=(TRIANGLE,)),
            '{"regions": [{"points": [[0.5, 1.0], [20, 1e-07], [3, 40.25]], "include": false}], "turns": 3, '
            '"lines": [[[0.5, 1.0], [20, 1e-07], [3, 40.25]]]}',
        ),
    ],
    ids=["empty", "rotation", "box", "every field"],
)
def test_markup_round_trips_through_format_1_text(markup, expected):
    assert markup.to_json() == expected
    assert Markup.from_json(expected) == markup
    assert Markup.from_json(expected).to_json() == expected

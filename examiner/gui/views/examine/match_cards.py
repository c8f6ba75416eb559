"""The text and color of the cards in the list of matches."""

from collections.abc import Sequence

from examiner.gui.widgets import colors
from examiner.gui.widgets.card_list import Card
from examiner.reporting.statements import format_brief_strength
from examiner.services.cases.line_up import LineUp
from examiner.services.identification.answer import Answer
from examiner.services.identification.search_index import PageMatch


def create_line_up_cards(line_up: LineUp) -> list[Card]:
    """Return one card for each sample, with no name, title or score."""
    return [Card(f"Sample {letter}", colors.NEUTRAL, "") for letter in line_up.records_by_letter]


def create_match_cards(answer: Answer, matches: Sequence[PageMatch], is_grouped_by_writer: bool) -> list[Card]:
    """Return one card for each match. If `is_grouped_by_writer`, the writer's ratio replaces the page's title."""
    log10_lr_by_writer = {match.writer: match.log10_lr for match in answer.writers}
    cards = []
    for rank, match in enumerate(matches, start=1):
        record = match.entry
        log10_lr = log10_lr_by_writer.get(record.writer or "") if is_grouped_by_writer else None
        description = record.title if log10_lr is None else format_brief_strength(log10_lr)
        card = Card(
            heading=f"{rank}  {record.writer or record.hand or 'No writer'}",
            color=colors.POSITIVE if record.writer in answer.candidates else colors.NEUTRAL,
            caption=f"{match.score:z.2f}  {description}",
            bar_fraction=max(0, match.score),
        )
        cards.append(card)
    return cards

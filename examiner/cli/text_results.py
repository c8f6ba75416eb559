"""Print results as text, for a person to read."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from examiner.cli.output import print_lines, print_table, print_warnings
from examiner.reporting.page_titles import PageTitles
from examiner.reporting.statements import format_brief_strength
from examiner.store.page_record import PageRecord

if TYPE_CHECKING:
    from examiner.services.hands.results import HandsResult
    from examiner.services.identification.answer import Answer
    from examiner.services.identification.search_index import UnsearchedPage

_LISTED_HASH_DIGIT_COUNT = 12


def format_full_title(record: PageRecord) -> str:
    """Return `record.title` with the whole path instead of the file name."""
    return record.path.removesuffix(record.name) + record.title


def print_pages(records: Iterable[PageRecord], format_title: Callable[[PageRecord], str]) -> None:
    """Print each page's title, writer and hash prefix."""
    print_table([(format_title(record), record.writer, record.sha256[:_LISTED_HASH_DIGIT_COUNT]) for record in records])


def print_unsearched_warnings(pages: Iterable[UnsearchedPage]) -> None:
    """Print one line to stderr for each distinct page and cause."""
    lines = (f"Not searched: {format_full_title(page.entry)}: {page.cause.rstrip('.')}." for page in pages)
    print_warnings(dict.fromkeys(lines))


def print_answer(answer: Answer, questioned_titles: PageTitles, known_titles: PageTitles) -> None:
    """Print the verdict and the ranked pages. A writer's strength of support appears beside their best page only."""
    title = " + ".join(map(questioned_titles.get_title, answer.questioned))
    print_lines(f"{title}: {answer.headline}.", f"  {answer.explanation}", f"  {answer.basis}")
    if answer.region_name and answer.box:
        left, top, right, bottom = answer.box
        print_lines(f"  {answer.region_name} is at x {left} to {right}, y {top} to {bottom} px.")
    if answer.why_no_ratio and answer.matches:
        print_lines(f"  No likelihood ratio: {answer.why_no_ratio}.")
    strength_by_writer = {
        match.writer: format_brief_strength(match.log10_lr) for match in answer.writers if match.log10_lr is not None
    }
    rows = []
    for rank, match in enumerate(answer.matches, start=1):
        writer = match.entry.writer
        strength = strength_by_writer.pop(writer or "", "")
        rows.append((rank, writer, known_titles.get_title(match.entry), f"{match.score:z.3f}", strength))
    print_table(rows, indent="  ")


def print_hands(result: HandsResult) -> None:
    """Print each page's hand, the number of hands, and each change of hand."""
    from examiner.services.hands.export import get_leaf_titles, get_unsearched_causes

    cause_by_page_id = get_unsearched_causes(result)
    rows = []
    for title, leaf in zip(get_leaf_titles(result), result.leaves, strict=True):
        hand_name = result.get_hand_name(leaf.hand)
        if leaf.entry.id in cause_by_page_id:
            rows.append((title, hand_name if leaf.hand else None, "not searched"))
        else:
            rows.append((title, hand_name, "doubtful" if leaf.doubtful else ""))
    print_table(rows)
    summary = f"{len(result.names)} hand(s)."
    if cause_by_page_id:
        summary += f" Incomplete: {len(cause_by_page_id):,} page(s) were not searched."
    print_lines("", summary, *map(result.describe_change, result.changes))

"""The wording of verdicts, as functions of plain values. `statements` has the wording of likelihood ratios."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from examiner.reporting.statements import UNNAMED_WRITER, format_count
from examiner.scoring.cohort import DEFAULT_COHORT_CONFIG
from examiner.scoring.decision import NoRatioReason
from examiner.scoring.script_family import ScriptFamily


@dataclass(frozen=True)
class VerdictText:
    """The sentences of an answer."""

    headline: str  # without a final period
    explanation: str
    why_no_ratio: str | None = None  # a clause that follows "No likelihood ratio: "


NO_WRITING_TEXT = VerdictText(
    headline="No handwriting was found",
    explanation="There is nothing here to compare. If there is writing, draw a region around it.",
)
EMPTY_GALLERY_TEXT = VerdictText(
    headline="Nothing to compare with yet",
    explanation="There is no other known writing.",
)
UNCHECKED_COPY_TEXT = VerdictText(
    headline="The closest page could not be checked",
    explanation="It may be a copy of the questioned page. Restore or relocate its original, and ask again.",
    why_no_ratio="the original of the closest page cannot be read",
)
TYPESET_TEXT = VerdictText(
    headline="This looks typeset",
    explanation=(
        "Its letters repeat more exactly than a hand writes them, as in a script font. If there is handwriting on it, "
        "draw a region around that."
    ),
    why_no_ratio="the letters repeat exactly, as in a font",
)

_SCRIPT_FAMILY_PHRASES = {
    ScriptFamily.HANDWRITING: "in ordinary Latin handwriting",
    ScriptFamily.CAPITALS: "in block capitals",
    ScriptFamily.OTHER_SCRIPT: "in an alphabet other than Latin",
    ScriptFamily.BOOK_HAND: "in a formal book hand",
}


def describe_evidence(
    candidate_names: Sequence[str],
    no_ratio_reason: NoRatioReason | None,
    script_family: ScriptFamily | None,
    is_closest_page_unlabeled: bool,
) -> VerdictText:
    """Put an EvidenceResult into words. `script_family` is that of the questioned text."""
    script_phrase = "" if script_family is None else _SCRIPT_FAMILY_PHRASES[script_family]
    match no_ratio_reason:
        case None:
            return _describe_candidates(candidate_names, is_closest_page_unlabeled)
        case NoRatioReason.TOP_WRITER_NOT_COMPARABLE:
            return replace(
                _describe_candidates(candidate_names, is_closest_page_unlabeled),
                why_no_ratio="this writer's closest page is another kind of writing, or too short",
            )
        case NoRatioReason.NOT_HANDWRITING:
            return VerdictText(
                headline="This does not look like handwriting",
                explanation=(
                    "It seems to be print or a picture. If there is handwriting on it, draw a region around that."
                ),
                why_no_ratio="it is not handwriting",
            )
        case NoRatioReason.TOO_FEW_LETTERS:
            return VerdictText(
                headline="Too little writing",
                explanation="A few letters fit many hands, so the ranking means little.",
                why_no_ratio="there is too little writing",
            )
        case NoRatioReason.UNCALIBRATED_MODEL:
            return VerdictText(
                headline="A ranking, but no verdict",
                explanation="This method cannot say whether its first match means anything. It excludes nobody.",
                why_no_ratio="this method has no calibration; choose Stroke for one",
            )
        case NoRatioReason.DIFFERENT_SCRIPT_FAMILY:
            return VerdictText(
                headline="These cannot be compared",
                explanation=(
                    f"The questioned page seems to be {script_phrase}, and no known page does. This excludes nobody."
                ),
                why_no_ratio="the two are different kinds of writing",
            )
        case NoRatioReason.NO_NAMED_WRITER:
            return VerdictText(
                headline="No named writer to weigh",
                explanation="The pages are ranked by likeness. Name their writers to get a verdict.",
                why_no_ratio="no comparable known page has a named writer",
            )
        case NoRatioReason.COHORT_TOO_SMALL:
            writer_count = DEFAULT_COHORT_CONFIG.min_writer_count
            return VerdictText(
                headline="A ranking, but no verdict",
                explanation=(
                    "Different writers of this kind of script can look alike to the program. It excludes nobody."
                ),
                why_no_ratio=f"for pages {script_phrase}, it takes {writer_count} named writers to learn what is rare",
            )


def _describe_candidates(names: Sequence[str], is_closest_page_unlabeled: bool) -> VerdictText:
    if not names:
        sentences = [
            "No named writer is closer than a stranger could be by chance, even if the findings lend some support.",
            "This excludes nobody: a disguised hand or a forgery is beyond what has been measured.",
        ]
        if is_closest_page_unlabeled:
            sentences.insert(0, "The closest page has no named writer.")
        return VerdictText(headline="No candidate", explanation=" ".join(sentences))
    if len(names) == 1:
        subject = UNNAMED_WRITER.capitalize() if names[0] == UNNAMED_WRITER else names[0]
        return VerdictText(
            headline=f"{subject} is a candidate",
            explanation="A stranger would rarely be this close. It is a lead to examine, not an identification.",
        )
    return VerdictText(
        headline=f"{', '.join(names[:-1])} and {names[-1]} are candidates",
        explanation="The program cannot tell these writers apart. They are leads to examine, not an identification.",
    )


def get_region_name(region_index: int) -> str:
    """Return "Hand A" for a `region_index` of 0, "Hand B" for 1, and so on."""
    return f"Hand {ascii_uppercase[region_index]}"


def describe_region(text: VerdictText, region_name: str, region_count: int) -> VerdictText:
    """Return `text`, the verdict on one hand, with the statement that the page has `region_count` hands."""
    return replace(
        text,
        headline=f"{region_name}: {text.headline}",
        explanation=(
            f"The page seems to have {region_count} hands, counting any stamp, and each is compared by itself. "
            f"{text.explanation}"
        ),
    )


def describe_copy(known_page_title: str) -> VerdictText:
    """Describe a questioned page that is another image of a known page."""
    return VerdictText(
        headline=f"This is a copy of {known_page_title}",
        explanation=(
            "It is the same piece of writing as that known page, so their likeness says nothing about the hand."
        ),
        why_no_ratio="it is a copy of a known page",
    )


def describe_shared_marks(known_page_title: str) -> VerdictText:
    """Describe a questioned page that has the same printed form as a known page."""
    remedy = "a region around the handwriting on each page"
    return VerdictText(
        headline="These pages share identical marks",
        explanation=(
            f"Part of the questioned page matches {known_page_title} stroke for stroke, as a printed form or a copy "
            f"does. That says nothing about the hand. Draw {remedy}, and ask again."
        ),
        why_no_ratio=(
            f"the questioned page and {known_page_title} share identical marks, such as a printed form; draw {remedy}"
        ),
    )


def describe_incomplete_search(
    *,
    unsearched_count: int,
    unsearched_summary: str,
    is_encoding_pending: bool,
    copy_title: str | None,
    unchecked_sentences: Sequence[str],
    candidate_names: Sequence[str],
) -> VerdictText:
    """Describe a search that omitted some known pages.

    Args:
        unsearched_count: The number of omitted pages.
        unsearched_summary: The result of `format_unsearched_summary`.
        is_encoding_pending: Whether every omitted page only awaits encoding.
        copy_title: The title of the known page that the questioned page is a copy of, if any.
        unchecked_sentences: The results of `format_unchecked_page`.
        candidate_names: The writers who would be candidates among the searched pages.
    """
    sentences = [f"Not searched: {unsearched_summary}.", "The writer may be among those pages."]
    if copy_title is not None:
        sentences.append(f"{describe_copy(copy_title).headline}.")
    sentences.extend(unchecked_sentences)
    if candidate_names and copy_title is None:
        names = " and ".join(candidate_names)
        sentences.append(f"The searched pages point to {names}, but an incomplete search names no candidate.")
    if is_encoding_pending:
        sentences.append("Ask again when they have been encoded.")
    else:
        sentences.append("Restore or relocate their originals, or remove those pages, and ask again.")
    return VerdictText(
        headline=f"Incomplete search: {format_count(unsearched_count, 'known page')} not searched",
        explanation=" ".join(sentences),
    )


def format_unsearched_summary(first_title: str, first_cause: str, page_count: int) -> str:
    """Name the first of `page_count` unsearched pages with its cause, and count the others."""
    first_page = f"{first_title}: {first_cause.rstrip('.')}"
    return f"{first_page}; and {page_count - 1:,} more" if page_count > 1 else first_page


def format_unsearched_page(title: str, cause: str) -> str:
    return f"Not searched: {title}: {cause.rstrip('.')}."


def format_unchecked_page(title: str, cause: str) -> str:
    return f"{title} was not checked for being a copy or the same printed form: {cause}."


def format_search_basis(
    *, line_count: int, removed_layers: Sequence[str], page_count: int, writer_count: int, unsearched_count: int
) -> str:
    """State what was compared: the questioned text's lines and removed layers, then the known pages and writers."""
    text = f"{format_count(line_count, 'line')} used"
    if removed_layers:
        text += f", {' and '.join(removed_layers)} removed"
    text += f". Searched {format_count(page_count, 'page')}"
    if writer_count:
        text += f" by {format_count(writer_count, 'writer')}"
    if unsearched_count:
        text += f"; {unsearched_count:,} more not searched"
    return f"{text}."

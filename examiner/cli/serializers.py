"""Map results to the JSON objects that `--json` prints. Scripts depend on the keys: add keys, but never rename one."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from examiner.store.page_record import PageRecord

if TYPE_CHECKING:
    from examiner.scoring.metrics import Percentage
    from examiner.services.evaluate import Evaluation, LikelihoodRatioMetrics
    from examiner.services.hands.results import HandsResult
    from examiner.services.identification.answer import Answer
    from examiner.services.identification.compare import Comparison
    from examiner.services.identification.match_checks import UncheckedPage
    from examiner.services.identification.search_index import UnsearchedPage
    from examiner.store.verify import Verification

type JsonObject = dict[str, Any]


def serialize_page(record: PageRecord) -> JsonObject:
    """Return the keys that identify a page. `part` is present only for one half of an opening."""
    json_object = {"file": record.name, "page": record.number, "path": record.path, "sha256": record.sha256}
    if record.part:
        json_object["part"] = record.part
    return json_object


def serialize_labeled_page(record: PageRecord) -> JsonObject:
    """Return one line of `examiner list`."""
    return {**serialize_page(record), "writer": record.writer}


def serialize_answer(answer: Answer) -> JsonObject:
    """Return one line of `examiner query`."""
    first_record, *pooled_records = answer.questioned
    return {
        **serialize_page(first_record),
        "pooled": [serialize_page(record) for record in pooled_records],
        **_serialize_verdict(answer),
        "matches": [{**serialize_labeled_page(match.entry), "score": match.score} for match in answer.matches],
        "regions": [{"box": region.box, **_serialize_verdict(region)} for region in answer.regions],
        "searched": answer.searched,
        "unsearched": _serialize_omitted_pages(answer.unsearched),
        "unchecked": _serialize_omitted_pages(answer.unchecked),
        "shared_marks": [serialize_page(record) for record in answer.shared_marks],
    }


def _serialize_verdict(answer: Answer) -> JsonObject:
    """Return the keys that an answer and each of its regions have in common."""
    return {
        "verdict": answer.verdict,
        "candidates": answer.candidates,
        "statement": f"{answer.headline}. {answer.explanation}",
        "why_no_ratio": answer.why_no_ratio,
        "copy_of": serialize_page(answer.copy_of) if answer.copy_of else None,
        "letters": round(answer.letters),
        "writers": [
            {"writer": match.writer, "score": match.score, "log10_lr": match.log10_lr} for match in answer.writers
        ],
    }


def serialize_comparison(comparison: Comparison) -> JsonObject:
    """Return the output of `examiner compare`."""
    return {
        "score": comparison.score,
        "log10_lr": comparison.log10_lr,
        "statement": comparison.statement,
        "propositions": comparison.propositions,
    }


def serialize_hands(result: HandsResult) -> JsonObject:
    """Return the output of `examiner hands`."""
    pages = [
        {
            **serialize_page(leaf.entry),
            "hand": leaf.hand,
            "name": result.get_hand_name(leaf.hand),
            "doubtful": leaf.doubtful,
            "decided": bool(leaf.entry.hand),
        }
        for leaf in result.leaves
    ]
    changes = [
        {
            **serialize_page(result.leaves[change.leaf_index].entry),
            "line": change.line,
            "from": change.earlier_hand,
            "to": change.later_hand,
        }
        for change in result.changes
    ]
    return {
        "pages": pages,
        "changes": changes,
        "ordered": result.ordered,
        "unsearched": _serialize_omitted_pages(result.unsearched),
    }


def serialize_evaluation(evaluation: Evaluation) -> JsonObject:
    """Return one line of `examiner evaluate`."""
    metrics = evaluation.retrieval
    return {
        "method": evaluation.method,
        "queries": metrics.queries,
        "soft": _serialize_percentages_by_rank(metrics.soft),
        "hard": _serialize_percentages_by_rank(metrics.hard),
        "retrieval": _serialize_percentages_by_rank(metrics.retrieval),
        "mean_average_precision": _serialize_percentage(metrics.mean_average_precision),
        "ratios": _serialize_ratio_metrics(evaluation.ratios) if evaluation.ratios else None,
        "confused": [
            {"page": serialize_page(confusion.page), "closest": serialize_page(confusion.closest)}
            for confusion in evaluation.confused
        ],
        "cautions": evaluation.cautions,
        "unsearched": _serialize_omitted_pages(evaluation.unsearched),
    }


def serialize_verification(verification: Verification) -> JsonObject:
    """Return the output of `examiner verify`."""
    return {
        "problems": verification.problems,
        "records": verification.records,
        "originals": verification.originals,
        "segments": verification.segments,
        "head": verification.head,
        "pending_originals": verification.pending_originals,
    }


def _serialize_omitted_pages(pages: Iterable[UnsearchedPage | UncheckedPage]) -> list[JsonObject]:
    return [{**serialize_labeled_page(page.entry), "cause": page.cause} for page in pages]


def _serialize_ratio_metrics(metrics: LikelihoodRatioMetrics) -> JsonObject:
    return {
        "cllr": metrics.cllr,
        "named": _serialize_percentage(metrics.named),
        "misnamed": _serialize_percentage(metrics.misnamed),
        "false_alarms": _serialize_percentage(metrics.false_alarms),
        "misleading": metrics.misleading,
        "at": metrics.at,
        "same": metrics.same,
        "different": metrics.different,
    }


def _serialize_percentages_by_rank(percentage_by_rank: Mapping[int, Percentage]) -> JsonObject:
    return {str(rank): _serialize_percentage(percentage) for rank, percentage in percentage_by_rank.items()}


def _serialize_percentage(percentage: Percentage) -> JsonObject:
    return {"value": percentage.value, "low": percentage.low, "high": percentage.high}

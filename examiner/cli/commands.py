"""One `run_<name>` function per command. Each calls a service, prints the result and returns the exit status.

Each function imports its own service, so that a command loads only the libraries that it needs.
"""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from examiner.cli.output import print_json, print_lines, print_table, print_warnings, show_progress_bars
from examiner.cli.serializers import (
    serialize_answer,
    serialize_comparison,
    serialize_evaluation,
    serialize_hands,
    serialize_labeled_page,
    serialize_verification,
)
from examiner.cli.text_results import (
    format_full_title,
    print_answer,
    print_hands,
    print_pages,
    print_unsearched_warnings,
)
from examiner.core.errors import ExaminerError
from examiner.encoders.classes import ENCODER_CLASS_PATHS
from examiner.encoders.registry import DEFAULT_MODEL_NAME, get_model_titles, load_model
from examiner.encoders.settings import parse_settings
from examiner.reporting.page_titles import PageTitles
from examiner.store.collection import Collection
from examiner.store.page_record import PageRole

_EXIT_SUCCESS = 0
_EXIT_INCOMPLETE = 1  # some files were skipped, damaged or not searched
_EXIT_FAILURE = 2  # nothing could be done


def run_version(args: Namespace) -> int:
    from importlib import metadata

    print_lines(metadata.version("handwriting-examiner"))
    return _EXIT_SUCCESS


def run_window(args: Namespace) -> int:
    return _open_window(args.collection, is_demo=False)


def run_demo(args: Namespace) -> int:
    return _open_window(args.collection, is_demo=True)


def run_add(args: Namespace) -> int:
    """Add files, or one IIIF manifest, creating the collection if it does not exist."""
    has_manifest = any("://" in path or path.lower().endswith(".json") for path in args.paths)
    _check_add_arguments(args, has_manifest)
    load_model(args.method, args.collection / "models")  # An unknown model must fail before a collection is created.
    collection = Collection(args.collection, create=True)
    with show_progress_bars() as progress:
        if has_manifest:
            from examiner.services.ingest.manifest import add_manifest

            result = add_manifest(
                collection,
                args.paths[0],
                writer=args.writer,
                method=args.method,
                openings=args.openings,
                progress=progress,
            )
        else:
            from examiner.services.ingest.add import add

            result = add(
                collection,
                args.paths,
                labels=args.labels,
                writer=args.writer,
                writers_from_folders=bool(args.writers_from),
                method=args.method,
                in_place=args.in_place,
                openings=args.openings,
                right_to_left=args.right_to_left,
                scheduler=args.scheduler,
                progress=progress,
            )
    print_warnings([*result.notices, *result.skipped])
    print_lines(result.summary)
    if result.new + result.unchanged == 0:
        return _EXIT_FAILURE
    return _EXIT_INCOMPLETE if result.skipped else _EXIT_SUCCESS


def run_query(args: Namespace) -> int:
    """Print each answer as soon as it is ready, and then the known pages that were not searched."""
    from examiner.pages.discovery import find_files
    from examiner.pages.names import decode_file_name
    from examiner.services.identification.query import query
    from examiner.services.page_source import Skipped

    collection = Collection(args.collection)
    if not args.json:
        known_titles = PageTitles(collection.entries())
        questioned_titles = PageTitles(paths=(decode_file_name(path.absolute()) for path in find_files(args.paths)))
    answer_count = 0
    skipped_count = 0
    unsearched_by_id = {}
    with show_progress_bars() as progress:
        results = query(collection, args.paths, top=args.top, method=args.method, pool=args.pool, progress=progress)
        for result in results:
            if isinstance(result, Skipped):
                print_warnings([result])
                skipped_count += 1
                continue
            if args.json:
                print_json(serialize_answer(result))
            else:
                for region in (result, *result.other_regions):
                    print_answer(region, questioned_titles, known_titles)
            answer_count += 1
            skipped_count += sum(len(region.unchecked) for region in result.regions)
            unsearched_by_id.update({page.entry.id: page for page in result.unsearched})
    print_unsearched_warnings(unsearched_by_id.values())
    if answer_count == 0:
        return _EXIT_FAILURE
    return _EXIT_INCOMPLETE if skipped_count or unsearched_by_id else _EXIT_SUCCESS


def run_compare(args: Namespace) -> int:
    from examiner.services.identification.compare import compare

    comparison = compare(args.questioned, args.known, args.method)
    print_warnings(comparison.skipped)
    if args.json:
        print_json(serialize_comparison(comparison))
    else:
        print_lines(comparison.statement, *comparison.propositions, f"Score: {comparison.score:z.3f}")
    return _EXIT_INCOMPLETE if comparison.skipped else _EXIT_SUCCESS


def run_report(args: Namespace) -> int:
    from examiner.services.cases.report import report

    collection = Collection(args.collection)
    with show_progress_bars() as progress:
        answer = report(collection, args.questioned, args.output, args.method, progress, overwrite=args.overwrite)
    print_unsearched_warnings(answer.unsearched)
    regions = (answer, *answer.other_regions)
    print_lines(" ".join([*(f"{region.headline}." for region in regions), f"Wrote {args.output}."]))
    return _EXIT_INCOMPLETE if answer.unsearched or any(region.unchecked for region in regions) else _EXIT_SUCCESS


def run_hands(args: Namespace) -> int:
    """Group the pages into hands. Every output path is checked first, so that a refusal costs no work."""
    from examiner.services.export import require_suffix
    from examiner.services.hands.export import write_distances_csv, write_pages_csv, write_tei
    from examiner.services.hands.grouping import hands
    from examiner.services.output_guard import check_distinct_paths, check_output_path, log_export

    collection = Collection(args.collection)
    output_options = (
        (args.csv, ".csv", write_pages_csv),
        (args.matrix, ".csv", write_distances_csv),
        (args.tei, ".xml", write_tei),
    )
    outputs = [(path, suffix, write_output) for path, suffix, write_output in output_options if path]
    check_distinct_paths(path for path, _, _ in outputs)
    for path, suffix, _ in outputs:
        require_suffix(path, suffix)
        check_output_path(path, args.overwrite, collection=collection)
    with show_progress_bars() as progress:
        result = hands(
            collection,
            method=args.method,
            split=args.split,
            shelfmark=args.shelfmark,
            ordered=not args.loose,
            progress=progress,
        )
    for path, _, write_output in outputs:
        write_output(result, path, args.overwrite, collection=collection)
        log_export(collection, path)
    print_unsearched_warnings(result.unsearched)
    if args.json:
        print_json(serialize_hands(result))
    else:
        print_hands(result)
    return _EXIT_INCOMPLETE if result.unsearched else _EXIT_SUCCESS


def run_evaluate(args: Namespace) -> int:
    from examiner.services.evaluate import evaluate, tabulate_evaluations

    with show_progress_bars() as progress:
        evaluations = evaluate(Collection(args.collection), args.method or [DEFAULT_MODEL_NAME], progress)
    print_warnings(caution for evaluation in evaluations for caution in evaluation.cautions)
    unsearched_pages = [page for evaluation in evaluations for page in evaluation.unsearched]
    print_unsearched_warnings(unsearched_pages)
    if args.json:
        for evaluation in evaluations:
            print_json(serialize_evaluation(evaluation))
    else:
        print_table(tabulate_evaluations(evaluations))
    return _EXIT_INCOMPLETE if unsearched_pages else _EXIT_SUCCESS


def run_train(args: Namespace) -> int:
    """Fit a model. With `--shipped`, `args.collection` is a directory of training sets, not a collection."""
    from examiner.services.train.rebuild import rebuild_shipped_models
    from examiner.services.train.train import train

    with show_progress_bars() as progress:
        if args.shipped:
            model_paths = rebuild_shipped_models(args.collection, args.method, args.seed, progress)
            print_lines(*(f"Wrote {path}." for path in model_paths))
        else:
            model = train(Collection(args.collection), args.method, args.name, dict(args.set), args.seed, progress)
            print_lines(f"Fitted on {len(model.fitted_on):,} files. Choose it with: --method {model.name}")
    return _EXIT_SUCCESS


def run_methods(args: Namespace) -> int:
    """List the shipped models, the collection's own models, and each encoder's default settings."""
    model_directory = Collection(args.collection).model_directory if args.collection else None
    print_table(list(get_model_titles(model_directory).items()))
    print_lines("", "Settings for 'examiner train --set', with their defaults:")
    print_table([(name, _format_default_settings(name)) for name in ENCODER_CLASS_PATHS], indent="  ")
    return _EXIT_SUCCESS


def run_list(args: Namespace) -> int:
    records = Collection(args.collection).entries(_get_page_role(args))
    if args.json:
        for record in records:
            print_json(serialize_labeled_page(record))
    else:
        print_pages(records, PageTitles(records).get_title)
    return _EXIT_SUCCESS


def run_label(args: Namespace) -> int:
    from examiner.services.cases.edit import label
    from examiner.services.cases.selection import select

    collection = Collection(args.collection)
    records = select(collection, args.pages)
    label(collection, records, args.writer)
    print_lines(f"Labelled {len(records):,} page(s).")
    return _EXIT_SUCCESS


def run_remove(args: Namespace) -> int:
    from examiner.services.cases.edit import remove
    from examiner.services.cases.selection import select

    collection = Collection(args.collection)
    collection.collect_garbage()  # Completes an interrupted removal, whose pages can no longer be named.
    try:
        records = select(collection, args.pages, _get_page_role(args), patterns=args.pattern)
    except ExaminerError as error:
        if not args.pattern and any("*" in name or "?" in name for name in args.pages):
            raise ExaminerError(f"{error} To use * and ? as wildcards, add --pattern.") from error
        raise
    remove(collection, records)
    print_pages(records, format_full_title)
    print_lines(f"Removed {len(records):,} page(s).")
    return _EXIT_SUCCESS


def run_relocate(args: Namespace) -> int:
    from examiner.services.cases.edit import relocate_originals

    with show_progress_bars() as progress:
        relocated_count = relocate_originals(Collection(args.collection), args.directory, progress)
    print_lines(f"Found {relocated_count:,} original(s) that had moved.")
    return _EXIT_SUCCESS


def run_export(args: Namespace) -> int:
    from examiner.services.export import write_vectors

    with show_progress_bars() as progress:
        search_index = write_vectors(Collection(args.collection), args.output, args.method, progress, args.overwrite)
    print_unsearched_warnings(search_index.unsearched)
    print_lines(f"Wrote {len(search_index.records):,} vectors to {args.output}.")
    return _EXIT_INCOMPLETE if search_index.unsearched else _EXIT_SUCCESS


def run_recover(args: Namespace) -> int:
    from examiner.services.ingest.recover import recover_originals

    with show_progress_bars() as progress:
        result = recover_originals(args.collection, progress)
    print_warnings(result.skipped)
    print_lines(result.summary)
    return _EXIT_INCOMPLETE if result.skipped else _EXIT_SUCCESS


def run_verify(args: Namespace) -> int:
    """Verify the collection. A catalog that is too corrupt to open is reported as a problem, not as an error."""
    from examiner.store.catalog import CorruptCatalogError
    from examiner.store.verify import Verification, verify

    try:
        with show_progress_bars() as progress:
            verification = verify(Collection(args.collection), progress)
        lines = [*verification.problems, verification.summary]
    except CorruptCatalogError as error:
        verification = Verification([str(error)], records=0, originals=0, segments=0, head="")
        lines = verification.problems
    if args.json:
        print_json(serialize_verification(verification))
    else:
        print_lines(*lines)
    return _EXIT_INCOMPLETE if verification.problems else _EXIT_SUCCESS


def _open_window(collection_directory: Path | None, is_demo: bool) -> int:
    """Run the window until it closes, and return its exit status."""
    try:
        from examiner.gui.app import run_application
    except ImportError as error:
        raise ExaminerError(
            f"The window cannot start ({error}). The README lists the system libraries that it needs."
        ) from error
    return run_application(collection_directory, is_demo)


def _check_add_arguments(args: Namespace, has_manifest: bool) -> None:
    """Raise `ExaminerError` if the options of `add` conflict, or if none of its paths exists."""
    has_file_option = args.labels or args.writers_from or args.in_place or args.scheduler
    if has_manifest and (len(args.paths) > 1 or has_file_option):
        raise ExaminerError("Add a manifest by itself, with at most --writer, --method and --openings.")
    if args.right_to_left and has_manifest:
        raise ExaminerError("--right-to-left does not apply to a manifest, whose viewingDirection gives the order.")
    if args.right_to_left and not args.openings:
        raise ExaminerError("--right-to-left orders the two pages of an opening, so it needs --openings.")
    if not has_manifest and not any(Path(path).exists() for path in args.paths):
        raise ExaminerError(f"There is no file or folder {args.paths[0]}.")


def _format_default_settings(encoder_name: str) -> str:
    """Return the encoder's default settings in the `name=value` syntax of `--set`."""
    default_by_name = asdict(parse_settings(encoder_name, {}))
    return " ".join(f"{name}={value}".lower() for name, value in default_by_name.items())


def _get_page_role(args: Namespace) -> PageRole:
    return "questioned" if args.questioned else "known"


# The keys are the values that the parser gives to `args.command`.
COMMAND_HANDLERS: dict[str, Callable[[Namespace], int]] = {
    "version": run_version,
    "window": run_window,
    "demo": run_demo,
    "add": run_add,
    "query": run_query,
    "compare": run_compare,
    "report": run_report,
    "hands": run_hands,
    "evaluate": run_evaluate,
    "train": run_train,
    "methods": run_methods,
    "list": run_list,
    "label": run_label,
    "remove": run_remove,
    "relocate": run_relocate,
    "export": run_export,
    "verify": run_verify,
    "recover": run_recover,
}

"""The commands and their options. This module must not import numpy, so that `--help` stays fast."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Container, Sequence
from pathlib import Path

from examiner.encoders.classes import ENCODER_CLASS_PATHS
from examiner.encoders.registry import DEFAULT_MODEL_NAME

type _Subparsers = _SubParsersAction[ArgumentParser]

_DESCRIPTION = "Who wrote this? With no command, or with only a collection, the window opens."
_EPILOG = "Exit status: 0 done, 1 done but some files were skipped, damaged or not searched, 2 nothing could be done."
_PAGE_NAMES_HELP = "file names, paths such as Ada/1.png, NAME:PAGE, or the start of a SHA-256"
_PATTERNS_HELP = "patterns such as 'f1*.jpg'"
_OVERWRITE_HELP = (
    "also replace a file that Examiner did not write or that was edited since; never an original or an input"
)
_DEFAULT_TOP_COUNT = 10


def parse_arguments(argv: Sequence[str]) -> Namespace:
    """Parse `argv`, which excludes the program name. The result's `command` is a key of `COMMAND_HANDLERS`."""
    parser = ArgumentParser("examiner", description=_DESCRIPTION, epilog=_EPILOG, suggest_on_error=True)
    parser.add_argument("--version", dest="command", action="store_const", const="version", help="show the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    _define_window_commands(subparsers)
    _define_add_command(subparsers)
    _define_identification_commands(subparsers)
    _define_hands_command(subparsers)
    _define_model_commands(subparsers)
    _define_page_commands(subparsers)
    _define_maintenance_commands(subparsers)
    parser.set_defaults(command="window", collection=None)
    if not argv or _is_single_path(argv, subparsers.choices):
        argv = ["window", *argv]
    return parser.parse_args(argv)


def _is_single_path(argv: Sequence[str], command_names: Container[str]) -> bool:
    """Return whether `argv` is one argument that looks like a collection's path, and not like a command."""
    if len(argv) != 1 or argv[0] in command_names:
        return False
    return Path(argv[0]).is_dir() or "." in argv[0]


def _parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1, got {text!r}")
    return int(text)


def _parse_setting(text: str) -> tuple[str, str]:
    """Split `NAME=VALUE` into (name, value)."""
    name, separator, value = text.partition("=")
    if not separator:
        raise ArgumentTypeError(f"must look like gaussians=20, got {text!r}")
    return name, value


def _define_command(
    subparsers: _Subparsers,
    name: str,
    summary: str,
    *,
    has_collection: bool = True,
    has_method: bool = False,
    has_json: bool = False,
    has_overwrite: bool = False,
) -> ArgumentParser:
    """Add the command `name`, with the shared arguments that the `has_*` flags select, and return its parser."""
    parser = subparsers.add_parser(name, help=summary, description=summary)
    parser.set_defaults(command=name)
    if has_collection:
        parser.add_argument("collection", type=Path, help="a folder, such as case.examiner")
    if has_method:
        parser.add_argument(
            "--method",
            default=DEFAULT_MODEL_NAME,
            help=f"{', '.join(ENCODER_CLASS_PATHS)}, or any model that 'examiner methods' lists",
        )
    if has_json:
        parser.add_argument("--json", action="store_true", help="print one JSON object to a line")
    if has_overwrite:
        parser.add_argument("--overwrite", action="store_true", help=_OVERWRITE_HELP)
    return parser


def _define_window_commands(subparsers: _Subparsers) -> None:
    window_parser = _define_command(subparsers, "window", "open the window", has_collection=False)
    window_parser.add_argument("collection", type=Path, nargs="?")

    _define_command(subparsers, "demo", "open the window on generated handwriting", has_collection=False)


def _define_add_command(subparsers: _Subparsers) -> None:
    parser = _define_command(
        subparsers, "add", "add known writing, creating the collection if need be", has_method=True
    )
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="images, PDFs, ZIP files or folders; or a IIIF manifest's .json file or address",
    )
    label_options = parser.add_mutually_exclusive_group()
    label_options.add_argument(
        "--labels", type=Path, metavar="SHEET", help="CSV, TSV or XLSX with the columns 'file' and 'writer'"
    )
    label_options.add_argument("--writer", metavar="NAME", help="one writer for all the pages")
    label_options.add_argument("--writers-from", choices=["folder"], help="each file's folder names its writer")
    parser.add_argument(
        "--in-place", action="store_true", help="refer to the files where they are, without copying them"
    )
    parser.add_argument("--openings", action="store_true", help="each image shows two facing pages")
    parser.add_argument("--right-to-left", action="store_true", help="with --openings: the right page comes first")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the pages to your Dask cluster to be encoded")


def _define_identification_commands(subparsers: _Subparsers) -> None:
    query_parser = _define_command(
        subparsers, "query", "rank the known pages for each questioned page", has_method=True, has_json=True
    )
    query_parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    query_parser.add_argument(
        "--top",
        type=_parse_positive_integer,
        default=_DEFAULT_TOP_COUNT,
        metavar="N",
        help=f"how many pages and writers to list ({_DEFAULT_TOP_COUNT})",
    )
    query_parser.add_argument(
        "--pool", action="store_true", help="take all the pages for one writer's, and give one answer"
    )

    compare_parser = _define_command(
        subparsers,
        "compare",
        "weigh a questioned page against one writer's pages",
        has_collection=False,
        has_method=True,
        has_json=True,
    )
    compare_parser.add_argument("questioned", type=Path)
    compare_parser.add_argument("known", nargs="+", type=Path)

    report_parser = _define_command(
        subparsers, "report", "write a PDF report on a questioned page", has_method=True, has_overwrite=True
    )
    report_parser.add_argument(
        "questioned", nargs="+", help="a file, or the name of a questioned page that the case keeps; several are pooled"
    )
    report_parser.add_argument("-o", "--output", type=Path, required=True, metavar="PDF")


def _define_hands_command(subparsers: _Subparsers) -> None:
    parser = _define_command(
        subparsers, "hands", "group the pages into hands", has_method=True, has_json=True, has_overwrite=True
    )
    parser.add_argument("--split", type=float, default=0.0, help="from -1, for fewer hands, to 1, for more (0)")
    parser.add_argument("--shelfmark", help="only this volume")
    parser.add_argument("--loose", action="store_true", help="the order of the pages means nothing")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write pages and hands")
    parser.add_argument("--matrix", type=Path, metavar="FILE", help="also write the distances, as CSV")
    parser.add_argument("--tei", type=Path, metavar="FILE", help="also write handNote and handShift")


def _define_model_commands(subparsers: _Subparsers) -> None:
    evaluate_parser = _define_command(
        subparsers, "evaluate", "measure methods on the labelled pages, leaving one out", has_json=True
    )
    evaluate_parser.add_argument("--method", action="append", help="may be given several times")

    train_parser = _define_command(subparsers, "train", "fit a method on the collection's pages", has_method=True)
    train_parser.add_argument("--name", help="what to call the model (my-METHOD)")
    train_parser.add_argument(
        "--set", type=_parse_setting, action="append", default=[], metavar="NAME=VALUE", help="see 'examiner methods'"
    )
    train_parser.add_argument("--seed", type=int, default=0)
    train_parser.add_argument(
        "--shipped", action="store_true", help="rebuild a shipped model, or 'all', from a folder of training sets"
    )

    methods_parser = _define_command(subparsers, "methods", "list the models and their settings", has_collection=False)
    methods_parser.add_argument("collection", type=Path, nargs="?")


def _define_page_commands(subparsers: _Subparsers) -> None:
    list_parser = _define_command(subparsers, "list", "list the known pages", has_json=True)
    list_parser.add_argument("--questioned", action="store_true", help="the questioned ones instead")

    label_parser = _define_command(subparsers, "label", "name the writer of pages")
    label_parser.add_argument("pages", nargs="+", metavar="PAGE", help=f"{_PAGE_NAMES_HELP}; or {_PATTERNS_HELP}")
    label_parser.add_argument("--writer", required=True, metavar="NAME", help="an empty name takes the label off")

    remove_parser = _define_command(subparsers, "remove", "delete pages from the collection, for good")
    remove_parser.add_argument("pages", nargs="+", metavar="PAGE", help=_PAGE_NAMES_HELP)
    remove_parser.add_argument("--pattern", action="store_true", help=f"also accept {_PATTERNS_HELP}")
    remove_parser.add_argument("--questioned", action="store_true", help="questioned pages, not known ones")


def _define_maintenance_commands(subparsers: _Subparsers) -> None:
    relocate_parser = _define_command(subparsers, "relocate", "find originals that were added in place and have moved")
    relocate_parser.add_argument("directory", type=Path, metavar="folder")

    export_parser = _define_command(
        subparsers, "export", "write vectors, labels and names to one HDF5 file", has_method=True, has_overwrite=True
    )
    export_parser.add_argument("output", type=Path)

    _define_command(subparsers, "verify", "check the audit log, the originals and the segments", has_json=True)

    _define_command(
        subparsers, "recover", "take in again the originals that a damaged or older catalogue does not list"
    )

"""The entry point of the `examiner` command. Nothing heavy, numpy included, is imported before the arguments parse."""

import os
import sys
from collections.abc import Sequence

from examiner.cli.parser import parse_arguments
from examiner.core.errors import ExaminerError
from examiner.core.process_settings import configure_process

_EXIT_INTERRUPTED = 130  # 128 + SIGINT, as in shells


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, which defaults to `sys.argv[1:]`, and return its exit status."""
    args = parse_arguments(sys.argv[1:] if argv is None else argv)
    try:
        configure_process()
        from examiner.cli.commands import COMMAND_HANDLERS

        return COMMAND_HANDLERS[args.command](args)
    except ExaminerError as error:
        print(f"examiner: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("examiner: stopped. Work that was finished has been kept.", file=sys.stderr)
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Redirect stdout, so that the flush at exit does not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0

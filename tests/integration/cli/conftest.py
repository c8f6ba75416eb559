import json

import pytest

from examiner.cli.main import main


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs a command in this process, and returns (exit status, stdout, stderr).

    With `--json`, stdout is a list of the parsed lines.
    """

    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        stdout, stderr = capsys.readouterr()
        if "--json" in arguments:
            stdout = [json.loads(line) for line in stdout.splitlines()]
        return status, stdout, stderr

    return run_command

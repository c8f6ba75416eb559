"""The entry point of `python -m examiner` and of the bundled application."""

import sys
from multiprocessing import freeze_support

from examiner.cli.main import main

freeze_support()  # In a bundle, a library's child process runs this executable too.
sys.exit(main())

"""This module lets `python -m thesis_repro` run the command."""

import sys

from thesis_repro.cli.main import main

sys.exit(main())

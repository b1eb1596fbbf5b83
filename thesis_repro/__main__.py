import sys

from thesis_repro.cli.main import main

sys.exit(main())

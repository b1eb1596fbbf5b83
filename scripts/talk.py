#!/usr/bin/env python3
"""Regenerates the talk, or the entries named. It takes the flags of `thesis-repro reproduce`."""

import sys

from thesis_repro.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["reproduce", *sys.argv[1:]], default_id="talk"))

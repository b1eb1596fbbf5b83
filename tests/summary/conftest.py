import json
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "released" / "0.2.0" / "keras2"


@pytest.fixture(scope="session")
def saved():
    """Reads a released result, and keeps only the bounds on some predictors if they are named."""

    def read(name, *covers):
        content = json.loads((RELEASED / name / "certificate.json").read_text())
        if covers:
            kept = [each for each in content["certificates"] if each["inputs"]["covers"] in covers]
            content["certificates"] = kept
        return content

    return read

import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
SOURCE = (HERE / "thesis_repro" / "__init__.py").read_text(encoding="utf-8")


def listed(name: str, marker: str = "") -> list[str]:
    lines = (HERE / "requirements" / f"{name}.in").read_text(encoding="utf-8").split()
    return [line + marker for line in lines]


setup(
    name="thesis-repro",
    version=re.search(r'__version__ = "(.+)"', SOURCE)[1],
    description="Generalisation bounds for deep networks, reproduced and certified",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT (the code); CC-BY-SA-3.0 (MNIST)",
    python_requires=">=3.10",
    packages=find_packages(include=["thesis_repro", "thesis_repro.*"]),
    package_data={
        "thesis_repro": ["py.typed"],
        "thesis_repro.cli": ["quick.flags"],
        "thesis_repro.lab": ["mnist.npz", "MNIST-NOTICE.txt"],
        "thesis_repro.reporting": ["templates/*"],
        "thesis_repro.summary": ["templates/*"],
    },
    install_requires=[
        *listed("common"),
        # TF-Privacy's last release needs Python 3.11 or older, and TensorFlow 2.15 or older.
        *listed("thesis", "; python_version < '3.12'"),
        *listed("current", "; python_version >= '3.12'"),
    ],
    extras_require={
        "backbones": listed("backbones", "; python_version >= '3.12'"),
        "cluster": listed("cluster"),
        "dev": listed("dev") + listed("cluster"),
    },
    entry_points={"console_scripts": ["thesis-repro = thesis_repro.cli.main:main"]},
)

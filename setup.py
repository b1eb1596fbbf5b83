import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
SOURCE = (HERE / "thesis_repro" / "__init__.py").read_text(encoding="utf-8")

setup(
    name="thesis-repro",
    version=re.search(r'__version__ = "(.+)"', SOURCE)[1],
    description="Generalisation bounds for deep networks, reproduced and certified",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT (the code); CC-BY-SA-3.0 (MNIST)",
    # TF-Privacy's last release needs Python 3.11 or older, and TensorFlow 2.15 or older.
    python_requires=">=3.10,<3.12",
    packages=find_packages(include=["thesis_repro", "thesis_repro.*"]),
    package_data={
        "thesis_repro.cli": ["quick.flags"],
        "thesis_repro.data": ["mnist.npz", "MNIST-NOTICE.txt"],
        "thesis_repro.reporting": ["templates/*"],
    },
    install_requires=[
        "absl-py>=1.4",
        "dp-accounting>=0.4.3",
        "filelock>=3.12",
        "jinja2>=3.1",
        "joblib>=1.3",
        "matplotlib>=3.8",
        "numpy>=1.26,<2",
        "scipy>=1.12",
        "tensorflow==2.15.1",
        "tensorflow-privacy==0.9.0",
        "tensorflow-probability==0.22.1",
        "tqdm>=4.66",
    ],
    extras_require={"dev": ["hypothesis", "mpmath", "mypy", "pytest", "ruff"]},
    entry_points={"console_scripts": ["thesis-repro = thesis_repro.cli.main:main"]},
)

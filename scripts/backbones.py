"""Compares each backbone's features with those of its publisher's own implementation.

    python scripts/backbones.py record published.npz     # with the publishers' libraries
    python scripts/backbones.py compare published.npz    # with thesis-repro[backbones]

The first step needs torch, torchvision, transformers, timm and scikit-learn, and not this
package, so it can have an environment of its own. Both steps download the weights.
"""

import argparse
import functools
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from PIL import Image


class Case(NamedTuple):
    name: str
    size: int
    kind: str  # "text", "timm" or "image"
    smoothed: bool = False  # whether the publisher is made to antialias DINOv2's positions too

    @property
    def key(self) -> str:
        return f"{self.name.replace('/', ' ')} {self.size} {self.smoothed}"


CASES = (
    Case("timm/resnet18.a1_in1k", 224, "timm"),
    Case("timm/resnet18.a1_in1k", 112, "timm"),
    Case("facebook/dinov2-small", 518, "image"),
    Case("facebook/dinov2-small", 224, "image"),
    Case("facebook/dinov2-small", 112, "image"),
    Case("facebook/dinov2-small", 112, "image", smoothed=True),
    Case("google/vit-base-patch16-224", 224, "image"),
    Case("microsoft/swin-tiny-patch4-window7-224", 224, "image"),
    Case("distilbert/distilbert-base-uncased", 128, "text"),
    Case("google-bert/bert-base-uncased", 128, "text"),
    Case("google-bert/bert-base-cased", 128, "text"),
    Case("sentence-transformers/all-MiniLM-L6-v2", 128, "text"),
)
TEXTS = (
    "A slow film, but I didn't want it to end.",
    "The café's crème brûlée was a naïve cliché.",
    "ZOË AND JOSÉ LEFT SÃO PAULO FOR İSTANBUL",
    "Die Straße ist schön… 20 m², ½ price™",
    "ΟΔΥΣΣΕΑΣ, Москва, 東京の映画, 한국 영화",  # noqa: RUF001
    "co\u00adoperate\u00a0now,\tzero\u200bwidth\nand “quotes” \U0001f600",
    "",
    "It goes on and on. " * 40,
)


def photos() -> list[Image.Image]:
    """Return the two photos that come with scikit-learn, and a detail of each."""
    from sklearn.datasets import load_sample_images

    whole = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    return [*whole, *(photo.crop((120, 60, 440, 380)) for photo in whole)]


def resized(photo: Image.Image, side: int) -> Image.Image:
    """Return the whole photo as a square. Some publishers would cut off its edges first."""
    return photo.resize((side, side), Image.Resampling.BICUBIC)


def timm_features(case: Case, images: list[Image.Image]) -> Any:
    import timm
    import torch

    model = timm.create_model(f"hf_hub:{case.name}", pretrained=True, num_classes=0).eval()
    settings = timm.data.resolve_model_data_config(model)
    settings |= {"input_size": (3, case.size, case.size), "crop_pct": 1.0}
    transform = timm.data.create_transform(**settings)
    return model(torch.stack([transform(image) for image in images]))


def image_features(case: Case, images: list[Image.Image]) -> Any:
    import torch
    import transformers

    processor = transformers.AutoImageProcessor.from_pretrained(case.name)
    model = transformers.AutoModel.from_pretrained(case.name).eval()
    pixels = processor(images, do_resize=False, do_center_crop=False, return_tensors="pt")
    interpolate = functools.partial(torch.nn.functional.interpolate, antialias=case.smoothed)
    with mock.patch("torch.nn.functional.interpolate", interpolate):
        outputs = model(**pixels)
    # ViT's pooler is a further layer, which its classifier does not use.
    is_vit = model.config.model_type == "vit"
    return outputs.last_hidden_state[:, 0] if is_vit else outputs.pooler_output


def text_features(case: Case) -> Any:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(case.name)
    model = transformers.AutoModel.from_pretrained(case.name).eval()
    tokens = tokenizer(
        [*TEXTS], padding=True, truncation=True, max_length=case.size, return_tensors="pt"
    )
    is_used = tokens["attention_mask"][..., None]
    return (model(**tokens).last_hidden_state * is_used).sum(1) / is_used.sum(1)


def record(path: Path, cases: list[Case]) -> None:
    """Write the photos, and the features that the publishers' libraries compute."""
    import torch

    originals = photos()
    arrays: dict[str, Any] = {f"photo {i}": np.array(photo) for i, photo in enumerate(originals)}
    with torch.no_grad():
        for case in cases:
            if case.kind == "text":
                features = text_features(case)
            else:
                run = timm_features if case.kind == "timm" else image_features
                features = run(case, [resized(photo, case.size) for photo in originals])
            arrays[case.key] = features.numpy()
    np.savez(path, **arrays)


def disagreement(ours: Any, published: np.ndarray) -> str:
    """Return the largest difference and the least cosine, after scaling as `Backbone` does."""
    centred = published - published.mean(1, keepdims=True)
    theirs = centred / centred.std(1, keepdims=True)
    found = np.asarray(ours)
    return f"{np.abs(found - theirs).max():.1e} | {np.mean(found * theirs, 1).min():.5f}"


def compare(path: Path, cases: list[Case], recipe: int | None) -> None:
    """Print a table of how far this package's features are from the recorded ones."""
    import tensorflow as tf

    from thesis_repro import Backbone

    recorded = np.load(path)
    originals = [recorded[name] for name in recorded if name.startswith("photo ")]
    print("| Backbone | Size | Difference | Cosine | With our resizing | Cosine |")
    print("| --- " * 6 + "|")
    for case in cases:
        backbone = Backbone(f"hf://{case.name}", case.size, recipe=recipe)
        published = recorded[case.key]
        if case.kind == "text":
            cells = f"{disagreement(backbone(tf.constant(TEXTS)), published)} | |"
        else:
            squares = np.array([resized(Image.fromarray(each), case.size) for each in originals])
            from_photos = np.concatenate([backbone(each[None]) for each in originals])
            cells = " | ".join(disagreement(f, published) for f in (backbone(squares), from_photos))
        name = f"`{case.name}`, both antialiased" if case.smoothed else f"`{case.name}`"
        print(f"| {name} | {case.size} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", default="", help="Take the backbones whose names contain this.")
    parser.add_argument("--recipe", type=int, help="Compare an earlier recipe of Backbone.")
    given = parser.parse_args()
    cases = [case for case in CASES if given.only in case.name]
    if given.step == "record":
        record(given.file, cases)
    else:
        compare(given.file, cases, given.recipe)


if __name__ == "__main__":
    main()

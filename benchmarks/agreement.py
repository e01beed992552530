"""Our fp32 encoders against `transformers`, from the file and the raw text on. Needs the `benchmark` extra."""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoProcessor

from benchmarks.harness import corel, mixed_photos, parser, pixels
from sightword.images.decoding import decode
from sightword.images.samples import sample_paths
from sightword.models import weights
from sightword.models.default_tagger import keywords
from sightword.models.encoders import Encoders
from sightword.settings import Settings
from sightword.vision.arrays import unit
from sightword.vision.encoders.dinov2 import Patcher
from sightword.vision.encoders.preprocessing import squash

REFERENCE = Path(__file__).parents[1] / "tests" / "real" / "reference.json"
REFERENCE_IMAGES = ("astronaut.png", "camera.png", "coffee.png")
REFERENCE_TEXTS = ("A Photo of a Cat.", "eine Straße in Köln", "一只猫 🐈")
AWKWARD_TEXTS = ("ÉCOLE", "кошка", "قطة", "3.14 & 42%", "ｆｕｌｌ ﬁ", "a-b_c/d", "word " * 99)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--write-reference", action="store_true", help="for the tests")
    options = arguments.parse_args()
    model = AutoModel.from_pretrained(weights.SIGLIP.repository, revision=weights.SIGLIP.revision).eval()
    processor = AutoProcessor.from_pretrained(weights.SIGLIP.repository, revision=weights.SIGLIP.revision)
    settings = Settings(precision="fp32")
    encoders = Encoders(settings)

    @torch.no_grad()
    def their_image(path: Path) -> np.ndarray:
        inputs = processor(images=Image.open(path).convert("RGB"), return_tensors="pt")
        return unit(model.vision_model(**inputs).pooler_output[0].numpy())

    def their_tokens(text: str) -> list[int]:
        return processor.tokenizer(text.lower(), padding="max_length", max_length=64, truncation=True)["input_ids"]

    @torch.no_grad()
    def their_text(text: str) -> np.ndarray:
        return unit(model.text_model(torch.tensor([their_tokens(text)])).pooler_output[0].numpy())

    def our_image(path: Path) -> np.ndarray:
        with path.open("rb") as file:
            return encoders.image("standard")([squash(decode(file, path.name, settings).picture, 224)])[0]

    sets = {
        "photos, decoded whole": [*list(corel(options.data, "test"))[:20], *mixed_photos(options.data, 6)],
        "camera JPEGs, which we decode reduced": sorted(options.data.glob("camera/*.jpg")),
    }
    for name, paths in sets.items():
        cosines = [our_image(path) @ their_image(path) for path in paths]
        print(f"{len(paths)} {name}: mean cosine {np.mean(cosines):.6f}, least {min(cosines):.6f}")

    texts = [*REFERENCE_TEXTS, *AWKWARD_TEXTS, *(keyword.phrase for keyword in keywords())]
    different = [text for text in texts if encoders.text().tokenize(text) != their_tokens(text)]
    print(f"{len(texts)} texts: tokens differ for {len(different)} {different}")
    print(f"50 texts: least cosine {min(encoders.text()([text])[0] @ their_text(text) for text in texts[:50]):.6f}")

    dino = AutoModel.from_pretrained(weights.DINOV2.repository, revision=weights.DINOV2.revision).eval()
    patcher = AutoImageProcessor.from_pretrained(weights.DINOV2.repository, revision=weights.DINOV2.revision)

    @torch.no_grad()
    def their_patches(path: Path) -> np.ndarray:
        picture = Image.open(path).convert("RGB")
        rows, columns = Patcher.grid(np.asarray(picture))
        size = {"height": 14 * rows, "width": 14 * columns}
        inputs = patcher(images=picture, size=size, do_center_crop=False, return_tensors="pt")
        return unit(dino(**inputs).last_hidden_state[0, 1:].numpy())

    paths = sorted(options.data.glob("msrc21/val/images/*"))[:30]
    for name, encode in (("fp32", encoders.patches()), ("as tuned", Encoders(Settings()).patches())):
        cosines = np.array([(unit(np.concatenate(encode(pixels(p)))) * their_patches(p)).sum(axis=1) for p in paths])
        print(f"DINOv2, {len(paths)} photos, {name}: mean cosine {cosines.mean():.6f}, least {cosines.min():.6f}")

    if options.write_reference:
        samples = {path.name: path for path in sample_paths()}
        reference = {
            "images": {name: _rounded(their_image(samples[name])) for name in REFERENCE_IMAGES},
            "patches": {name: _rounded(their_patches(samples[name])[200]) for name in REFERENCE_IMAGES},
            "texts": {
                text: {"tokens": list(filter(None, their_tokens(text))), "vector": _rounded(their_text(text))}
                for text in REFERENCE_TEXTS
            },
        }
        REFERENCE.write_text(json.dumps(reference, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8")


def _rounded(vector: np.ndarray) -> list[float]:
    return vector.astype(float).round(5).tolist()


if __name__ == "__main__":
    main()

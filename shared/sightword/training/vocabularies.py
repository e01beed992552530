"""Judging a vocabulary: each labelled image is a query, and those with its label should come first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sightword.errors import Invalid, TooLarge
from sightword.models.shelf import Trained
from sightword.schemas import Evaluation
from sightword.training.examples import Labelled
from sightword.vision.estimator import Progress
from sightword.vision.retrieval.inverted_file import InvertedFile
from sightword.vision.scoring import average_precision

MOST_IMAGES = 20_000


def judge(trained: Trained, examples: Sequence[Labelled], keypoints: Any, progress: Progress) -> Evaluation:
    if len(examples) > MOST_IMAGES:
        raise TooLarge(f"There are {len(examples):,} images, and a vocabulary is judged on up to {MOST_IMAGES:,}.")
    idf, words = trained.estimator.learnt["idf"], list(map(np.unique, trained.estimator.predict(keypoints)))
    index, precisions = InvertedFile.of(words, idf), []
    labels = np.unique([each.labels[0] for each in examples], return_inverse=True)[1]
    for place, query in enumerate(words):
        progress(place / len(words))
        if (true := np.delete(labels == labels[place], place)).any():
            precisions.append(average_precision(np.delete(index.cosines(query, idf), place), true))
    if not precisions:
        raise Invalid("No two images have the same label, so no query has a right answer.")
    mean = float(np.mean(precisions))
    return Evaluation(model="", kind="vocabulary", held_out=False, images=len(precisions), mean_average_precision=mean)

"""From a picture to the encoder's input. Scaling the values is part of the graph."""

import numpy as np
from PIL import Image

from sightword.vision.arrays import Pixels


def squash(picture: Image.Image, size: int) -> Pixels:
    """SigLIP's preprocessing: the whole picture in a square, with no crop."""
    return np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR))

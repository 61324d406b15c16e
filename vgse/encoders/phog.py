"""The pyramid of histograms of oriented gradients (Bosch, Zisserman and Munoz 2007)."""

from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.feature import canny

from vgse.arrays import Array
from vgse.data.images import ImageSource, open_image

SIZE = 128
N_BINS = 12
GRIDS = (1, 2, 4)


def phog(picture: Image.Image) -> Array:
    """252 numbers that sum to 1: gradient strength on Canny edges, by orientation over 180 degrees and by cell.

    The cells are the whole picture, its quarters and its sixteenths, row by row. A blank picture gives zeros.
    """
    grey = np.asarray(picture.convert("L").resize((SIZE, SIZE), Image.Resampling.BILINEAR), np.float32) / 255
    smooth = gaussian_filter(grey, 1)
    rows, columns = np.nonzero(canny(smooth, sigma=0, mode="nearest"))
    down, across = (slope[rows, columns] for slope in np.gradient(smooth))
    bins = np.rint(np.arctan2(down, across) * N_BINS / np.pi).astype(int) % N_BINS
    strengths = np.hypot(down, across)
    levels = []
    for grid in GRIDS:
        cells = rows * grid // SIZE * grid + columns * grid // SIZE
        levels.append(np.bincount(cells * N_BINS + bins, strengths, grid * grid * N_BINS))
    pyramid = np.concatenate(levels)
    return (pyramid / (pyramid.sum() or 1)).astype(np.float32)


def phog_features(images: Sequence[ImageSource]) -> Array:
    """(images, 252)."""
    rows = Parallel(-1, prefer="threads")(delayed(lambda image: phog(open_image(image, SIZE)))(one) for one in images)
    return np.array(rows, np.float32).reshape(len(images), N_BINS * sum(grid * grid for grid in GRIDS))

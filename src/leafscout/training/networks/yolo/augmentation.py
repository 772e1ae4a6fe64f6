"""HODRF's augmentations that Ultralytics lacks: quarter turns, median blur, CLAHE, fog and cutout."""

import cv2
import numpy as np

CHANCE = 0.1  # of each change to the pixels; the paper gives none


def quarter_turned(image: np.ndarray, xywh: np.ndarray, turns: int) -> tuple[np.ndarray, np.ndarray]:
    """A square image and its boxes, which are in fractions of it, turned anticlockwise."""
    for _ in range(turns):
        xywh = np.c_[xywh[:, 1], 1 - xywh[:, 0], xywh[:, 3], xywh[:, 2]]
    return np.ascontiguousarray(np.rot90(image, turns)), xywh


def weathered(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    blur, equalise, fog, cut = rng.random(4) < CHANCE
    side = len(image)
    if blur:
        image = cv2.medianBlur(image, 3)
    if equalise:
        lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
        lab[..., 0] = cv2.createCLAHE(2.0).apply(lab[..., 0])
        image = cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
    if fog:
        density = cv2.resize(rng.uniform(0, 0.5, (4, 4)), (side, side))[..., None]
        image = (image * (1 - density) + 230 * density).astype(np.uint8)
    if cut:
        (x, y), image = rng.integers(side, size=2), image.copy()
        image[y : y + side // 10, x : x + side // 10] = 0
    return image

"""How blurred, dark, small or bare a photo may be: well beyond the worst that the model was trained on."""

from collections.abc import Sequence

import numpy as np

from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.quality import Quality, QualityLimits, quality_of
from leafscout.photos.record import Photo
from leafscout.training.context import TrainingContext
from leafscout.training.subprocesses import CORES
from leafscout.training.validation.scoring import StoredPhoto
from leafscout.training.validation.splits import sample_of

PHOTOS = 200
WORST = 0.03  # the quantile, so that one bad training photo does not let all others pass
MARGINS = Quality(short_side=0.75, sharpness=0.6, brightness=0.5, greenery=0.2)
# Ordinary field photos pass these, however crisp and bright the training photos were.
HIGHEST = Quality(short_side=np.inf, sharpness=0.055, brightness=80, greenery=0.04)
LEAST_SIDE = 256  # pixels


def least_quality(of_training: Sequence[Quality], side: int) -> Quality:
    worst = Quality(*np.quantile(of_training, WORST, axis=0))
    worst = worst._replace(short_side=min(worst.short_side, side))
    return Quality(*np.minimum(np.multiply(worst, MARGINS), HIGHEST).round(4).tolist())


def quality_limits(context: TrainingContext, train: Sequence[Photo], predictor: Predictor) -> QualityLimits:
    """Sharpness is judged at half the size that the method decodes, where a sensor's noise cannot pass for detail."""
    pictures = [photo.picture for photo in sample_of(train, PHOTOS, context.params.seed)]
    stored = [StoredPhoto(picture, predictor.decode_scale(picture.size_wh), context.cache) for picture in pictures]
    decoded = np.median([min(photo.size_wh) * photo.scale for photo in stored])
    side = max(LEAST_SIDE, round(decoded / 2))
    jobs = [photo.job(f"quality of {photo.picture.file.path.name}", quality_of, side) for photo in stored]
    context.drive("Measuring the photos' quality", jobs, CORES)
    return QualityLimits(side, least_quality([job.result() for job in jobs], side))

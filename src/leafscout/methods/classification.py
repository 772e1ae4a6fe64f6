"""The `classifier` stage: the whole-photo baseline, the second stage, and a random split to compare with."""

from collections.abc import Sequence

from leafscout.children import CORES
from leafscout.classifier.fitting import backbone_job
from leafscout.files import File
from leafscout.jobs import Driver, Job
from leafscout.methods.classifier_method import Recipe, classifier_fold, fit_classifier
from leafscout.methods.detector_method import FINDER
from leafscout.methods.scoring import fold_of
from leafscout.methods.study import Fits, Study, title
from leafscout.methods.two_stage_method import crop_jobs, fit_two_stage
from leafscout.photos.splits import inner_splits, trainable


def _prepare(what: str, shards: Sequence[Job[File]], recipe: Recipe, drive: Driver) -> None:
    drive(f"Cutting {what}", shards, CORES)
    if not recipe.params.training.tune:
        drive(f"Embedding {what}", [recipe.embedding(job.name, job) for job in shards], 2)


def _random_split(study: Study, recipe: Recipe, drive: Driver) -> list:
    """The score that mixing the fields would claim. A fine-tuned network gets one fold, for the cost."""
    folds = []
    for crop, photos in study.crops("classifier").items():
        if study.hold_outs(photos)[0] == "cross_field":
            splits = inner_splits(trainable(study.validated(photos)), study.params.validation.folds, recipe.seed)
            splits = splits[:1] if recipe.params.training.tune else splits
            jobs = [Job(title("classifier", crop, s), classifier_fold, s.train, s.test, recipe) for s in splits]
            drive("Scoring a random split", jobs)
            folds += [fold_of(crop, job.result()[0], s, job.result()[1]) for s, job in zip(splits, jobs, strict=True)]
    return folds


def run_classifiers(study: Study, drive: Driver) -> Fits:
    params, crops = study.params, study.crops("classifier", "two_stage")
    if not crops:
        return Fits()
    drive("Exporting the backbone", [export := backbone_job(params.classifier.backbone)])
    recipe = Recipe(export.result(), params.classifier, params.validation, params.seed)
    _prepare("views", [recipe.views(photo) for photos in crops.values() for photo in trainable(photos)], recipe, drive)
    jobs = {
        (crop, "classifier", split.name): Job(title("classifier", crop, split), fit_classifier, split.train, recipe)
        for crop, split in study.sides("classifier")
    }
    finders = Fits.load(study.workspace.output("detector_fits"))
    for crop, split in study.sides("two_stage"):
        finder = finders.find(crop, FINDER, split.name)
        assert finder
        arguments = split.train, finder, recipe, params.two_stage
        _prepare("crops", [job for _, job in crop_jobs(*arguments)], recipe, drive)
        jobs[crop, "two_stage", split.name] = Job(title("two_stage", crop, split), fit_two_stage, *arguments)
    drive("Fitting classifiers", list(jobs.values()))
    return Fits([(*key, job.result()) for key, job in jobs.items()], _random_split(study, recipe, drive))

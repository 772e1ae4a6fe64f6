from dataclasses import replace

import numpy as np
import pytest

from leafscout.lifecycle.intake import add_batch
from leafscout.lifecycle.workspace import Workspace
from tests.making import catalog, messages, params
from tests.photos import layouts
from tests.photos.layouts import CLASSES, EXPORTS, MASKS, STRAYS, Shot

WRITERS = {writer.__name__: writer for writer in EXPORTS} | MASKS
SPLIT_FOLDERS = (("train", "test"), ("Training", "Testing"), ("obj_Train_data", "obj_Test_data"), ("", "test_images"))


def random_set(rng):
    kinds = [(label, field, is_test) for label in CLASSES for field in ("north", "Süd 2") for is_test in (False, True)]
    shots = []
    for seed, (label, field, is_test) in enumerate(kinds):
        x, y = rng.integers(4, 40, 2).tolist()
        shots.append(Shot(seed, label, (x, y, x + int(rng.integers(12, 50)), y + 24), field, is_test))
    return shots


def placed(shots, needs_label_folders, rng):
    """In folders of a random order and depth. Names start again in each folder, as a camera's do."""
    levels = ["field", "split", "plain", *["label"] * int(needs_label_folders or rng.random() < 0.3)]
    levels = rng.permutation(levels).tolist()
    splits, plain = SPLIT_FOLDERS[rng.integers(4)], rng.choice(["", "images", "100CANON", "New folder (2)"])
    suffix, restarts = rng.choice([".jpg", ".JPG", ".jfif"]), rng.random() < 0.7
    folders = []
    for shot in shots:
        names = {"field": shot.field, "split": splits[shot.is_test], "plain": plain, "label": shot.label}
        folders.append("/".join(filter(None, (names[level] for level in levels))))
    numbers = [folders[:place].count(folder) if restarts else place for place, folder in enumerate(folders)]
    named = zip(shots, folders, numbers, strict=True)
    return [replace(shot, name=f"{folder}/IMG_{number}{suffix}") for shot, folder, number in named], levels


def described(photos):
    return {
        photo.name: (photo.labels, photo.field, photo.split, [np.round(one.xyxy).tolist() for one in photo.regions])
        for photo in photos
    }


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", WRITERS)
def test_one_set_in_any_layout_gives_one_catalog_or_a_refusal(tmp_path, form, seed):
    rng, root = np.random.default_rng([seed, list(WRITERS).index(form)]), tmp_path / "in"
    shots, levels = placed(random_set(rng), form in MASKS, rng)
    layouts.write_photos(root, shots)
    WRITERS[form](root, shots)
    strays = [name for name in STRAYS if rng.random() < 0.5]
    for name in strays:
        STRAYS[name](root / name)
    truth = {
        shot.name: ((shot.label,), shot.field, "test" * shot.is_test, [] if shot.is_healthy else [list(shot.box)])
        for shot in shots
    }

    settings = {}
    if form == "inverted":
        settings["masks.symptom"] = "0"
    if form in MASKS and levels.index("label") < levels.index("field"):
        settings["labels.folders"] = "label/field"
    errors = [problem.message for problem in catalog(root).problems if problem.severity == "error"]
    assert sorted(key for key in settings if any(f"`{key}`" in error for error in errors)) == sorted(settings)
    given = [f"{key}={value}" for key, value in settings.items()]

    found = catalog(root, *given)
    assert described(found.photos) == truth, messages(found)
    assert sorted((problem.severity, problem.file) for problem in found.problems) == [
        ("warning", name) for name in sorted(strays)
    ]
    used = {path for source in found.sources for path in (source.entry.path, source.entry.annotation)}
    unused = {path for path in root.rglob("*") if path.is_file() and path.name not in layouts.HELPERS} - used
    assert len(unused) == len(strays)

    (tmp_path / "workspace").mkdir()
    add_batch(workspace := Workspace(tmp_path / "workspace"), found, params(*given))
    stored = catalog(workspace.raw, *given)
    assert (described(stored.photos), stored.problems) == (truth, [])

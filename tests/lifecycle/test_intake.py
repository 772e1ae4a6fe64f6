import json
import shutil

import pytest

from leafscout.errors import LeafscoutError
from leafscout.lifecycle import inbox
from leafscout.lifecycle.intake import add_batch
from leafscout.lifecycle.workspace import Workspace
from leafscout.photos.formats import labelme as labelme_format
from leafscout.photos.formats.drawing import Drawing, shape
from tests.making import box_mask, catalog, labelme, leafscout, params, save, texture, write
from tests.photos.test_decoding import as_stored, save_turned
from tests.photos.test_formats import EXPORTS, one_photo


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Workspace(tmp_path / "workspace")


def add(workspace, path, field=""):
    added = add_batch(workspace, catalog(path), params(), field)
    return added.new, added.corrected


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_reads_the_same_from_data_raw_and_adding_it_twice_changes_nothing(tmp_path, workspace, name):
    before, originals = one_photo(tmp_path / "in", EXPORTS[name]).photos, contents(tmp_path / "in")
    assert add(workspace, tmp_path / "in") == (1, 0)
    copied = contents(workspace.raw)
    assert catalog(workspace.raw).photos == before
    assert add(workspace, tmp_path / "in") == (0, 0)
    assert (contents(workspace.raw), contents(tmp_path / "in")) == (copied, originals)


def test_masks_that_ignore_exif_are_stored_upright(tmp_path, workspace):
    for turn in (3, 6):
        save_turned(tmp_path / "in" / "rust" / f"{turn}.jpg", texture(turn), turn)
        save(tmp_path / "in" / "rust" / f"{turn}.png", as_stored(box_mask(), turn))
    add(workspace, tmp_path / "in")
    assert [photo.regions[0].xyxy for photo in catalog(workspace.raw).photos] == [(10, 20, 40, 50)] * 2


def test_a_name_used_again_is_kept_apart_and_a_photo_seen_again_is_corrected(tmp_path, workspace):
    first = save(tmp_path / "one" / "rust" / "a.jpg")
    save(tmp_path / "two" / "rust" / "a.jpg")
    assert [add(workspace, tmp_path / name, name) for name in ("one", "two", "two")] == [(1, 0), (1, 0), (0, 0)]
    shutil.copy(first, tmp_path / "renamed.jpg")
    assert add(workspace, write(tmp_path / "fix.csv", "photo,label\nrenamed.jpg,miner")) == (0, 1)
    assert add(workspace, write(tmp_path / "fix.csv", "photo,label\nrenamed.jpg,")) == (0, 0)
    assert [(p.label, p.field, p.batch) for p in catalog(workspace.raw).photos] == [
        ("miner", "one", 1),
        ("rust", "two", 2),
    ]


def test_any_file_name_can_be_added_and_read_back(tmp_path, workspace):
    names = [
        "\udcd0\udce2/caf\udce9.jpg",
        "\udcbd\udca1/two\nlines.jpg",
        "rust/back\\slash.jpg",
        " rust/ a.jpg",
        "'=x/b.jpg",
    ]
    for number, name in enumerate(names):
        save(tmp_path / "in" / name, texture(number))
    assert [add(workspace, tmp_path / "in") for _ in range(2)] == [(5, 0), (0, 0)]
    found = catalog(workspace.raw)
    assert (len(found.photos), found.problems) == (5, [])
    assert {"%d0%e2", "%bd%a1", "rust"} < {photo.label for photo in found.photos}


@pytest.mark.parametrize(
    ("row", "labels"),
    [
        ("miner,rust", ("miner",)),
        ("healthy,rust", ("healthy",)),
        ("miner,rust;spot", ("miner", "spot")),
        ("spot,rust;spot", ("spot", "rust")),
    ],
)
def test_a_label_edited_in_the_table_replaces_the_old_one(tmp_path, workspace, row, labels):
    add(workspace, save(tmp_path / "in" / "rust" / "a.jpg").parents[1])
    write(table := workspace.raw / "photos.csv", table.read_text().replace("rust,rust", row))
    assert catalog(workspace.raw).photos[0].labels == labels


def test_a_users_table_with_batches_of_its_own_keeps_every_label_and_a_repeated_row(tmp_path):
    save(tmp_path / "a.jpg")
    rows = "photo,label,all_labels,batch,split\na.jpg,rust,miner,2,\na.jpg,rust,miner,2,train"
    assert [photo.labels for photo in catalog(write(tmp_path / "t.csv", rows)).photos] == [("rust", "miner")]


def test_a_pin_stays_until_a_table_says_train(tmp_path, workspace):
    save(tmp_path / "a.jpg")
    splits = []
    for split in ("test", "", "train"):
        add(workspace, write(tmp_path / "t.csv", f"photo,label,split\na.jpg,rust,{split}"))
        splits.append(catalog(workspace.raw).photos[0].split)
    assert splits == ["test", "test", ""]


def test_a_batch_named_after_a_known_field_is_from_that_field(tmp_path, workspace, monkeypatch):
    add(workspace, save(tmp_path / "in" / "North" / "rust" / "a.jpg").parents[2])
    for name in ("north/rust/b.jpg", "north/east/rust/c.jpg", "july/rust/d.jpg"):
        save(workspace.inbox / name)
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 0)
    inbox.take_inbox(workspace, params())
    fields = {photo.name[-5]: photo.field for photo in catalog(workspace.raw).photos}
    assert fields == {"a": "North", "b": "North", "c": "east", "d": ""}


def test_a_users_own_table_in_data_raw_is_kept(tmp_path, workspace):
    save(workspace.raw / "a.jpg")
    text = write(workspace.raw / "photos.csv", "photo,label,notes\na.jpg,rust,by the gate").read_text()
    add(workspace, save(tmp_path / "in" / "rust" / "b.jpg").parents[1])
    assert [path.read_text() for path in workspace.raw.glob("photos.before-*.csv")] == [text]
    assert len(catalog(workspace.raw).photos) == 2


def test_a_path_that_leads_out_is_named_and_written_inside(tmp_path, workspace):
    save(tmp_path / "a.jpg")
    table = write(tmp_path / "x" / "y" / "z" / "t.csv", "photo,label\n../../../a.jpg,rust")
    before = contents(tmp_path)
    assert "data/raw/outside: ../../../a.jpg" in str(add_batch(workspace, catalog(table), params()).problems[0])
    assert {p for p in contents(tmp_path).keys() - before if not p.is_relative_to(workspace.state)} == {
        workspace.raw / "outside" / "a.jpg",
        workspace.raw / "photos.csv",
    }


def test_a_batch_whose_masks_disagree_with_the_workspace_changes_nothing(tmp_path, workspace):
    for name, value in (("one", 255), ("two", 1)):
        save(tmp_path / name / "rust" / f"{name}.jpg")
        save(tmp_path / name / "rust" / f"{name}.png", box_mask(value=value))
    add(workspace, tmp_path / "one")
    before = contents(workspace.raw)
    with pytest.raises(LeafscoutError, match=r"masks\.symptom"):
        add(workspace, tmp_path / "two")
    assert contents(workspace.raw) == before


@pytest.mark.parametrize(("change", "label"), [("none", ""), ("untick", "rust"), ("rename", "miner")])
def test_a_suggested_label_counts_only_once_corrected(tmp_path, change, label):
    guess = Drawing("a.jpg", (shape("rust", "rectangle", [1.234, 2, 30, 40]),), (120, 80), model_labelled=True)
    document = labelme_format.document(guess, ("healthy", "rust"))
    document["flags"]["model_labelled"] = change != "untick"
    document["shapes"][0]["label"] = label or "rust"
    assert one_photo(tmp_path, {"a.json": document}, "labels.unlabelled=healthy").photos[0].label == label


def test_the_inbox_takes_only_whole_and_sound_batches(workspace, monkeypatch):
    for batch in ("good", "partial", "faulty", "growing"):
        save(workspace.inbox / batch / "rust" / f"{batch}.jpg")
    write(workspace.inbox / "partial" / "rust" / "b.jpg.part", "x")
    write(workspace.inbox / "faulty" / "rust" / "b.jpg", "x")
    monkeypatch.setattr(inbox.time, "sleep", lambda _: write(workspace.inbox / "growing" / str(inbox.time.time()), "x"))
    notes = "\n".join(inbox.take_inbox(workspace, params()))
    assert sorted(path.name for path in workspace.inbox.iterdir()) == ["faulty", "growing", "partial"]
    assert "faulty in the inbox: rust/b.jpg: unreadable" in notes
    assert notes.count("still being copied") == 2
    assert [photo.name for photo in catalog(workspace.raw).photos] == ["rust/good.jpg"]
    assert list(workspace.root.glob("data/taken/*/good/rust/good.jpg"))


def test_check_and_init_as_commands(tmp_path):
    for number in range(6):
        save(tmp_path / "in" / "north" / ["healthy", "rust"][number % 2] / f"{number}.jpg")
    found = json.loads(leafscout(tmp_path, "check", "in", "--json"))
    expected = {"photos": 6, "labels": {"healthy": 3, "rust": 3}, "fields": {"north": 6}, "regions": 0, "problems": []}
    assert expected.items() <= found.items()
    assert "needs masks" in leafscout(tmp_path, "check", "in", "--set", "methods=[patches]", status=1)
    assert "no such file" in leafscout(tmp_path, "init", "new", "--data", "nowhere", status=1)
    assert "sed: unknown key" in leafscout(tmp_path, "init", "new", "--set", "sed=1", status=1)
    assert "`methods` names yolo" in leafscout(
        tmp_path, "init", "new", "--data", "in", "--set", "methods=[yolo]", status=1
    )
    assert not (tmp_path / "new").exists()


def labels_after_intake(workspace, path, at_intake, later=None):
    add_batch(workspace, catalog(path, *at_intake), params(*at_intake))
    return [photo.labels for photo in catalog(workspace.raw, *(at_intake if later is None else later)).photos]


@pytest.mark.parametrize("form", ["folder", "shape", "mask"])
def test_label_settings_act_once_and_can_be_changed(tmp_path, workspace, form):
    save(tmp_path / "in" / ("early" if form == "folder" else "") / "a.jpg")
    if form == "shape":
        write(tmp_path / "in" / "a.json", labelme(("early", "rectangle", [[10, 20], [40, 50]])))
    if form == "mask":
        save(tmp_path / "in" / "a_mask.png", box_mask(value=1))
    swap = ["labels.map={early: late, late: early, 1: late}"]
    assert labels_after_intake(workspace, tmp_path / "in", swap) == [("late",)]
    assert catalog(workspace.raw, "labels.map={1: early}").photos[0].labels == ("early",)


def test_taking_unlabelled_photos_for_healthy_can_be_undone_and_overwrites_nothing(tmp_path, workspace):
    for name in "abc":
        save(tmp_path / f"{name}.jpg")
    add(workspace, write(tmp_path / "first.csv", "photo,label\nb.jpg,rust"))
    table = write(tmp_path / "second.csv", "photo,label\na.jpg,\nb.jpg,\nc.jpg,blurry")
    settings = ["labels.unlabelled=healthy", "labels.map={blurry: ignore}"]
    assert labels_after_intake(workspace, table, settings) == [("rust",), ("healthy",), ()]
    assert labels_after_intake(workspace, table, settings, later=[]) == [("rust",), (), ("blurry",)]


def test_a_models_guess_does_not_become_healthy(tmp_path, workspace):
    save(tmp_path / "in" / "a.jpg")
    guess = Drawing("a.jpg", (shape("rust", "rectangle", [10, 20, 40, 50]),), (120, 80), model_labelled=True)
    write(tmp_path / "in" / "a.json", labelme_format.document(guess))
    assert labels_after_intake(workspace, tmp_path / "in", ["labels.unlabelled=healthy"]) == [()]


def test_a_shape_that_is_made_background_later_is_no_second_disease(tmp_path, workspace):
    save(tmp_path / "in" / "a.jpg")
    shapes = ("rust", "rectangle", [[10, 20], [60, 70]]), ("stem", "rectangle", [[80, 20], [90, 50]])
    write(tmp_path / "in" / "a.json", labelme(*shapes))
    assert labels_after_intake(workspace, tmp_path / "in", [], ["labels.map={stem: background}"]) == [("rust",)]

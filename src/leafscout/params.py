"""The typed contents of params.yaml, which documents each key. A preset is only a set of values."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from leafscout.errors import LeafscoutError

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the repository's pipeline files; a checkout has them at its root.
PIPELINE = PACKAGE / "pipeline" if (PACKAGE / "pipeline").is_dir() else PACKAGE.parents[1]
PRESETS = {"quick": (), "standard": ("standard",), "paper": ("standard", "paper")}

MethodName = Literal["patches", "two_stage", "classifier", "detector"]
METHODS: tuple[MethodName, ...] = get_args(MethodName)
Count = Annotated[int, Field(gt=0, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]
Part = Annotated[float, Field(gt=0, lt=1)]
Name = Annotated[str, BeforeValidator(lambda value: str(list(value)) if isinstance(value, tuple) else value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class LabelParams(Section):
    healthy: str
    unlabelled: Literal["skip", "healthy"]
    map: dict[Name, str]


class MaskParams(Section):
    symptom: Whole | tuple[Whole, Whole, Whole] | None


class ValidationParams(Section):
    scheme: Literal["auto", "leave_one_out", "k_fold", "split"]
    leave_one_out_up_to: Whole
    folds: Annotated[int, Field(ge=2)]
    fields: tuple[str, ...]
    share: Annotated[float, Field(gt=0, le=0.5)]
    inner_folds: Annotated[int, Field(ge=2)]
    inner_fits: Whole
    every: Count


class SamplingParams(Section):
    per_photo: Count
    side: tuple[Part, Part]
    placement: Literal["anywhere", "inscribed", "grid"]
    near_symptoms: Share

    @model_validator(mode="after")
    def _fits_at_any_angle(self) -> "SamplingParams":
        if not self.side[0] <= self.side[1] <= 0.7:
            raise ValueError("`side` must rise, and end at 0.7 or less, so that a rotated patch fits the photo")
        return self


class BackboneParams(Section):
    model: Literal["B0", "S", "M"]
    weights: str
    size: Annotated[int, Field(ge=32)]
    features: Literal["cells", "top", "deep"]

    @model_validator(mode="after")
    def _whole_cells(self) -> "BackboneParams":
        if self.features == "cells" and self.size % 16:
            raise ValueError("`size` must be a multiple of 16 where `features` is cells")
        return self


class PooledBackboneParams(BackboneParams):
    features: Literal["top", "deep"]


class TrainingParams(Section):
    tune: Whole | Literal["all"]
    ridge: Annotated[float, Field(gt=0)] | None = None
    hidden: Whole
    dropout: Annotated[float, Field(ge=0, lt=1)]
    loss: Literal["focal", "cross_entropy"]
    alpha: Part
    gamma: Annotated[float, Field(ge=0)]
    balanced: bool
    epochs: Count
    min_steps: Count
    max_steps: Count | None
    batch: Count
    learning_rate: Part
    cosine: bool
    weight_decay: Annotated[float, Field(ge=0)]
    rotate: bool

    def steps_per_epoch(self, examples: int) -> int:
        steps = max(self.min_steps, -(-examples // self.batch))
        return min(steps, self.max_steps or steps)


class PatchParams(Section):
    sampling: SamplingParams
    total: Count | None
    window: Annotated[float, Field(ge=0.05, le=1)]
    overlap: Annotated[float, Field(ge=0, le=0.75)]
    threshold: Part | None
    backbone: BackboneParams
    training: TrainingParams


class ClassifierParams(Section):
    views: Count
    centre_crop: bool
    backbone: PooledBackboneParams
    training: TrainingParams


class DetectorParams(Section):
    weights: str
    model: str
    size: Annotated[int, Field(ge=64, multiple_of=32)]
    max_long_side: Count
    overlap: Annotated[float, Field(gt=0, le=0.75)]
    centre_crop: bool
    backgrounds: bool
    epochs: Count
    max_steps: Count | None
    batch: Count
    optimizer: Literal["AdamW", "SGD"]
    learning_rate: Part
    mosaic: Share
    weather: bool


class TwoStageParams(Section):
    side: Annotated[float, Field(gt=0, le=1)]
    fit_region: bool
    max_regions: Count
    crops: Whole
    vote: Literal["auto", "majority", "weighted", "strongest"]


class PromotionParams(Section):
    gate_share: Annotated[float, Field(ge=0, le=0.5)]
    max_f1_loss: Share
    max_extra_misses: Whole
    min_diseased: Whole
    min_healthy: Whole


class Params(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    methods: Annotated[tuple[MethodName, ...], Field(min_length=1)] | None
    cache_gb: Annotated[float, Field(ge=0)]
    labels: LabelParams
    masks: MaskParams
    validation: ValidationParams
    patches: PatchParams
    classifier: ClassifierParams
    detector: DetectorParams
    two_stage: TwoStageParams
    promotion: PromotionParams


def _parse(text: str | bytes, source: object, kind: str = "safe") -> Any:
    try:
        return YAML(typ=kind).load(text)
    except (YAMLError, RecursionError) as error:
        raise LeafscoutError(f"{source} is not valid YAML: {error}") from None


def _merge(values: Any, changes: dict[str, Any]) -> None:
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(values.get(key), dict) and values[key]:
            _merge(values[key], change)
        else:
            values[key] = change


def _changes(setting: str) -> dict[str, Any]:
    key, equals, text = setting.partition("=")
    if not equals:
        raise LeafscoutError(f"--set {setting}: expected KEY=VALUE, as in --set masks.symptom=255")
    change = _parse(text, f"the value of {key}")
    for part in reversed(key.strip().split(".")):
        change = {part: change}
    return change


def parse_params(text: str | bytes, source: object = "params.yaml") -> Params:
    try:
        return Params.model_validate(_parse(text, source))
    except ValidationError as error:
        faults: dict[str, str] = {}
        for fault in error.errors():
            # A union reports once for each of its branches, under a name that is no key.
            key = ".".join(str(part) for part in fault["loc"] if not {"[", "-"} & set(str(part)))
            causes = {"extra_forbidden": "unknown key", "missing": "missing"}
            found = "" if isinstance(fault["input"], dict) else f", not {fault['input']!r}"
            faults.setdefault(key, causes.get(fault["type"], fault["msg"] + found))
        listed = "".join(f"\n  {key or 'the file'}: {cause}" for key, cause in faults.items())
        raise LeafscoutError(f"{source}:{listed}") from None


def params_text(preset: str = "standard", settings: Sequence[str] = (), base: Path | None = None) -> str:
    """params.yaml with its comments: a preset, or the file `base`, with KEY=VALUE settings on top."""
    if preset not in PRESETS:
        raise LeafscoutError(f"there is no preset `{preset}`; choose from {', '.join(PRESETS)}")
    values = _parse((base or PIPELINE / "params.yaml").read_bytes(), base, "rt")
    for name in () if base else PRESETS[preset]:
        _merge(values, _parse((PACKAGE / "presets" / f"{name}.yaml").read_bytes(), name))
    for setting in settings:
        _merge(values, _changes(setting))
    writer, stream = YAML(), io.StringIO()
    writer.width, writer.default_flow_style = 200, None
    writer.representer.add_representer(type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null"))
    writer.dump(values, stream)
    parse_params(stream.getvalue(), "the settings")
    return stream.getvalue()


def read_params(path: Path) -> Params:
    return parse_params(path.read_bytes(), path.name)

"""The typed contents of params.yaml, which documents each key."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Count = Annotated[int, Field(gt=0, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]
Part = Annotated[float, Field(gt=0, lt=1)]
Window = Annotated[float, Field(ge=0.05, le=1)]
Name = Annotated[str, BeforeValidator(lambda value: str(list(value)) if isinstance(value, tuple) else value)]
MaskValue = Whole | tuple[Whole, Whole, Whole]
FOLDER_ROLE = "(label|field|group|crop|skip)"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class LabelParams(Section):
    healthy: str
    unlabelled: Literal["skip", "healthy"]
    map: dict[Name, str]
    folders: Annotated[str, Field(pattern=rf"^{FOLDER_ROLE}(/{FOLDER_ROLE})*$")] | None
    question: str | None
    exclude: tuple[str, ...]


class MaskParams(Section):
    symptom: MaskValue | None
    plant: MaskValue | None

    @model_validator(mode="after")
    def _differ(self) -> "MaskParams":
        if self.plant is not None and self.plant == self.symptom:
            raise ValueError("`plant` is the tissue without symptoms, so it must differ from `symptom`")
        return self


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
    ridge: Annotated[float, Field(gt=0)] | None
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
        steps = max(self.min_steps, math.ceil(examples / self.batch))
        return min(steps, self.max_steps or steps)


class PatchParams(Section):
    sampling: SamplingParams
    total: Count | None
    window: Window
    overlap: Annotated[float, Field(ge=0, le=0.75)]
    threshold: Part | None
    backbone: BackboneParams
    training: TrainingParams


class ClassifierParams(Section):
    zooms: Annotated[tuple[Window, ...], Field(min_length=1)]
    views: Count
    centre_crop: bool
    backbone: PooledBackboneParams
    joined_with: Annotated[str, Field(min_length=1)] | None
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
    regions: Literal["auto", "yolo"]
    side: Annotated[float, Field(gt=0, le=1)]
    fit_region: bool
    max_regions: Count
    crops: Whole
    vote: Literal["auto", "majority", "weighted", "strongest"]


class PixelTrainingParams(Section):
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)]
    noise: Annotated[float, Field(ge=0)]
    steps: Count
    learning_rate: Part


class LesionParams(Section):
    size: Annotated[int, Field(ge=32, multiple_of=16)]
    window: Window | None
    lesion_pixels: Count
    smallest_window: Window
    overlap: Annotated[float, Field(ge=0, le=0.75)]
    tiles: Count
    pixels: Count
    training: PixelTrainingParams


class PromotionParams(Section):
    gate_share: Annotated[float, Field(ge=0, le=0.5)]
    max_f1_loss: Share
    max_ccc_loss: Share
    max_extra_misses: Whole
    min_diseased: Whole
    min_healthy: Whole


class Params(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    methods: Annotated[tuple[str, ...], Field(min_length=1)] | None
    precision: Literal["auto", "f32"]
    cache_gb: Annotated[float, Field(ge=0)]
    labels: LabelParams
    masks: MaskParams
    validation: ValidationParams
    patches: PatchParams
    classifier: ClassifierParams
    detector: DetectorParams
    two_stage: TwoStageParams
    lesions: LesionParams
    promotion: PromotionParams

"""Trained networks, as a bundle stores them."""

from dataclasses import dataclass

from leafscout.files import File


@dataclass(frozen=True)
class Graph:
    """An exported network that takes one upright RGB `uint8` image, `size` pixels square."""

    xml: File
    bin: File
    size: int
    exact: bool = False  # run in f32 even where the CPU has bf16


def in_feature_order(backbone: Graph, joined: Graph | None) -> tuple[Graph, ...]:
    return (joined, backbone) if joined else (backbone,)


@dataclass(frozen=True)
class Network:
    backbone: Graph  # pixels to rows of features: one for each cell, or one pooled over the image
    head: File  # features to the labels' logits
    labels: tuple[str, ...]
    joined: Graph | None = None  # a second pooled backbone

    @property
    def backbones(self) -> tuple[Graph, ...]:
        return in_feature_order(self.backbone, self.joined)


@dataclass(frozen=True)
class Detector:
    graph: Graph
    labels: tuple[str, ...]
    long_side: int  # a photo is scaled to this, then covered with tiles
    centre_crop: bool
    overlap: float
    floor: float  # boxes less confident than this are dropped

"""Where the pipeline's inputs and outputs lie under a workspace's root."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def raw(self) -> Path:
        return self.output("raw")

    @property
    def catalog(self) -> Path:
        return self.output("catalog")

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def results(self) -> Path:
        return self.reports / "results.json"

    def output(self, name: str) -> Path:
        return self.root / "data" / name

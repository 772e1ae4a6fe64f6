"""A module for each method: what it needs, its jobs, its fit and its diagnostics."""

from leafscout.training.methods.base import Method
from leafscout.training.methods.classifier import Classifier
from leafscout.training.methods.detector import MultiClassDetector
from leafscout.training.methods.lesions import Lesions
from leafscout.training.methods.patches import Patches
from leafscout.training.methods.two_stage import TwoStage

# A tie for the default goes to the first.
METHODS: list[Method] = [Patches(), TwoStage(), Classifier(), MultiClassDetector(), Lesions()]

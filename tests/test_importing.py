"""What leafscout does to the program that imports it, and what workspaces import of it."""

import ast
import json

from leafscout import __version__, pipeline
from leafscout.installation import TEMPLATE
from tests.making import leafscout, run

CHANGES = """
import json, os, warnings
import cv2, numpy, openpyxl
from PIL import Image

Image.init()

def state():
    filters = [str(entry) for entry in warnings.filters if "PIL" in str(entry)]
    return os.environ | {"size guard": Image.MAX_IMAGE_PIXELS, "formats": sorted(Image.OPEN), "filters": filters}

before = state()
import leafscout, leafscout.diagnosis.model, leafscout.pipeline
print(json.dumps([name for name, value in state().items() if before.get(name) != value]))
"""


def test_importing_changes_only_what_turns_telemetry_off(tmp_path):
    changed = json.loads(run(tmp_path, "env", "-u", "DO_NOT_TRACK", "python", "-c", CHANGES))
    assert changed == ["DO_NOT_TRACK"]


def test_stages_and_flows_import_only_the_stable_names():
    scripts = [*TEMPLATE.glob("stages/*.py"), *TEMPLATE.glob("flows/*.py")]
    imported = set()
    for node in (node for path in scripts for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names}
    ours = {name for name in imported if name.startswith("leafscout")}
    assert ours == {f"leafscout.pipeline.{name}" for name in pipeline.__all__}


def test_the_version(tmp_path):
    assert leafscout(tmp_path, "--version") == f"leafscout {__version__}\n"

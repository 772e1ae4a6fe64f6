import subprocess
import sys

import openvino as ov
import pytest

from leafscout.diagnosis.engine import precision_for
from leafscout.diagnosis.networks import Graph

# In a new process, as only its first read can hang. That read imports NumPy, so a slow import makes the threads meet.
RACE = """
import builtins, threading, time
import leafscout.diagnosis.engine
import openvino as ov

pixels = ov.op.Parameter(ov.Type.u8, ov.Shape([1]))
network = ov.Core().compile_model(ov.Model([ov.op.Result(pixels.output(0))], [pixels]), "CPU")
tensors = [network.create_infer_request().get_input_tensor() for _ in range(2)]
plain = builtins.__import__
builtins.__import__ = lambda *arguments, **more: time.sleep(0.1) or plain(*arguments, **more)
for tensor in tensors:
    threading.Thread(target=lambda tensor=tensor: tensor.data).start()
"""


def test_threads_that_first_read_a_tensor_together_do_not_hang():
    assert subprocess.run([sys.executable, "-c", RACE], timeout=60).returncode == 0


@pytest.mark.parametrize(
    ("native", "exact", "used"),
    [("bf16", False, "bf16"), ("bf16", True, "f32"), ("f16", False, "f32"), ("f32", False, "f32")],
)
def test_only_a_validated_precision_is_used(native, exact, used):
    assert precision_for(Graph(None, None, 96, exact), getattr(ov.Type, native)) == getattr(ov.Type, used)

import subprocess
import sys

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

"""Room occupancy and head count with no camera."""

import os

__version__ = "0.1.0"

# Both are read once, when the library loads, so they are set before any module here can import it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime's Linux wheels otherwise report to Microsoft
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small; extra threads only spin

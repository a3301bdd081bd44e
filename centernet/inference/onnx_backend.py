"""Running an ONNX file with ONNX Runtime."""

import onnxruntime

from centernet.boxes import Array
from centernet.errors import UserError
from centernet.model_files import ModelFile
from centernet.parallel import core_count
from centernet.spec import HEATMAP_MODELS, METADATA_KEY, ModelSpec

_GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider")
_MOST_WORKERS = 4  # each holds its own activations
_GPU_BATCH = 8
_ONLY_FATAL = 4


class OnnxBackend:
    """With `bulk`, the cores work on several images at once, which is more images a second but slower for each."""

    def __init__(self, file: ModelFile, bulk: bool = False, device: str | None = None) -> None:
        self.file: ModelFile | None = file
        content, name = file.read(), file.path
        available = () if device == "cpu" else onnxruntime.get_available_providers()
        gpus = [provider for provider in _GPU_PROVIDERS if provider in available]
        if device not in (None, "cpu") and not gpus:
            raise UserError(f"ONNX Runtime cannot use {device} here; install onnxruntime-gpu, or use the .pt file")
        cores = core_count()
        self.workers = min(cores, _MOST_WORKERS) if bulk else 2
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ONLY_FATAL
        options.intra_op_num_threads = cores // self.workers if bulk else cores
        # Threads that spin between runs would take the cores from image decoding.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(content, options, [*gpus, "CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common class
            raise UserError(f"{name} is not an ONNX model, or is cut short; export or copy it again") from error
        self.spec = ModelSpec.from_json(self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY), name)
        on_gpu = self._session.get_providers()[0] in gpus
        self.runtime = f"ONNX Runtime, {'GPU' if on_gpu else 'CPU'}"
        self.batch_size = _GPU_BATCH if on_gpu and self.spec.architecture in HEATMAP_MODELS else 1

    def run(self, images: Array, outputs: tuple[str, ...]) -> list[Array]:
        return self._session.run(outputs, {"images": images})

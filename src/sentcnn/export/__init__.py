"""Write a model as ONNX and a `tokenizer.json`, to run without this package."""

from sentcnn.errors import require_extra

require_extra("onnx", "onnx", "onnxruntime", "tokenizers")

from sentcnn.export.check import Agreement, ExportError  # noqa: E402
from sentcnn.export.folder import export_onnx  # noqa: E402

__all__ = ["Agreement", "ExportError", "export_onnx"]

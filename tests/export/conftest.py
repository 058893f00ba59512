import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

from sentcnn.export import export_onnx


class Runtime:
    """An exported folder, run with nothing from sentcnn."""

    def __init__(self, folder):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.folder = folder
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def encode(self, texts):
        encodings = self.tokenizer.encode_batch(texts)
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        return ids, np.array([encoding.attention_mask for encoding in encodings], np.int64)

    def run(self, ids, mask):
        return self.session.run(["probabilities"], {"input_ids": ids, "attention_mask": mask})[0]

    def predict_proba(self, texts):
        batches = (texts[start : start + 64] for start in range(0, len(texts), 64))
        return np.concatenate([self.run(*self.encode(batch)) for batch in batches])


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """exported(model, texts) exports a model, checking it on the texts, and gives its Runtime."""

    def export(model, texts=()):
        folder = tmp_path_factory.mktemp("export")
        export_onnx(model, folder, texts)
        return Runtime(folder)

    return export

"""The immutable `Model`: its decision rule, its explanations and its file."""

from sentcnn.model.decisions import Decisions, MinConfidence
from sentcnn.model.explanations import Explanation, Phrase
from sentcnn.model.file import is_model_file
from sentcnn.model.model import Model, load

__all__ = ["Decisions", "Explanation", "MinConfidence", "Model", "Phrase", "is_model_file", "load"]

"""A fitted model, and its file. Nothing here imports scikit-learn."""

from fastmlp.model.heads import Classes, Head, Labels, Numbers
from fastmlp.model.inputs import ModelInputs, NewDataWarning, RawInputs
from fastmlp.model.members import Member
from fastmlp.model.model import Model, ModelSource, model_of
from fastmlp.model.pixel_inputs import PixelInputs
from fastmlp.model.sequences import LineInputs, Symbols
from fastmlp.model.storage import load_model, save
from fastmlp.model.table_inputs import TableInputs

__all__ = [
    "Classes",
    "Head",
    "Labels",
    "LineInputs",
    "Member",
    "Model",
    "ModelInputs",
    "ModelSource",
    "NewDataWarning",
    "Numbers",
    "PixelInputs",
    "RawInputs",
    "Symbols",
    "TableInputs",
    "load_model",
    "model_of",
    "save",
]

"""A trained model, its report and its file."""

from .report import Report
from .storage import load_model
from .trained import Model

__all__ = ["Model", "Report", "load_model"]

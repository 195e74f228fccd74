"""Scenes and labels to a model."""

from .trainer import train

__all__ = ["train"]

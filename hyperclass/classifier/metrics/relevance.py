"""The squared Euclidean distance with a learned weight on each band."""

from .euclidean import Euclidean


class Relevance(Euclidean):
    name = "relevance"
    rate = 0.01

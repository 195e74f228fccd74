"""Judge a map: its accuracy and areas, where to check or label next, and what each parcel holds."""

from .accuracy import assess
from .findings import Assessment
from .parcels import summarise_parcels
from .sampling import sample

__all__ = ["Assessment", "assess", "sample", "summarise_parcels"]

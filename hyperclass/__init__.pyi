from . import plot as plot
from .assessment import Assessment as Assessment
from .assessment import assess as assess
from .assessment import sample as sample
from .assessment import summarise_parcels as summarise_parcels
from .errors import InputError as InputError
from .errors import InputWarning as InputWarning
from .explorer import explore as explore
from .learn.estimators import SRNG as SRNG
from .learn.estimators import ConformalSRNG as ConformalSRNG
from .mapping import classify as classify
from .mapping import explain as explain
from .model import Model as Model
from .model import load_model as load_model
from .output import open_map as open_map
from .output import write as write
from .output import write_classes as write_classes
from .page import write_report as write_report
from .scenes import open_scene as open_scene
from .thresholding import rethreshold as rethreshold
from .training import train as train

__version__: str

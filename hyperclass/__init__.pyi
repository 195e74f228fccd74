from . import plot as plot
from .assessment.accuracy import assess as assess
from .assessment.expectation import expected_accuracy as expected_accuracy
from .assessment.findings import Assessment as Assessment
from .assessment.parcels import summarise_parcels as summarise_parcels
from .assessment.sample_points import sample as sample
from .core.errors import InputError as InputError
from .core.errors import InputWarning as InputWarning
from .maps.change_detection import change as change
from .maps.map_reader import open_map as open_map
from .maps.map_writer import write as write
from .maps.map_writer import write_classes as write_classes
from .maps.rethresholding import rethreshold as rethreshold
from .model.adaptation import adapt as adapt
from .model.calibrated import Model as Model
from .model.calibrated import load_model as load_model
from .model.classification import classify as classify
from .model.estimators import SRNG as SRNG
from .model.estimators import ConformalSRNG as ConformalSRNG
from .model.explanation import explain as explain
from .model.training import train as train
from .plot.deliverables import export as export
from .plot.explorer import explore as explore
from .plot.report_page import write_report as write_report
from .scenes.scene import open_scene as open_scene

__version__: str

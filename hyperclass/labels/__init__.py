"""The user's labels, in any form, as samples with a class, a group and a position."""

from .coverage import Runs as Runs
from .coverage import polygon_runs as polygon_runs
from .overlay import Overlay as Overlay
from .reading import open_labels as open_labels
from .reading import read_labels as read_labels
from .samples import Design as Design
from .samples import NoLabelsOnScene as NoLabelsOnScene
from .samples import Samples as Samples
from .samples import Spectra as Spectra
from .vectors import read_shapes as read_shapes

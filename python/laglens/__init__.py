"""Cross-correlation and template matching for audio and seismic traces, on the GPU or the CPU.

scan       Template matching (matched filter) by normalised cross-correlation
match      Circular cross-correlation of periodic functions with a library
pairs      Time-delay estimation, clustering, and multi-channel and ambient-noise cross-correlation
matrix     The correlation matrix at zero lag
decompose  Matching pursuit
discover   Self-similarity search for repeating waveforms or sounds

Each takes NumPy, CuPy and PyTorch arrays and ObsPy streams, with the command line's options as keywords.
"""

from . import parameters
from ._analyses import decompose, discover, match, matrix, pairs, scan
from ._catalog import Event, Pick, Station, TemplateChannel
from ._engine import VERSION, DeviceArray, DeviceError, Error, UsageError
from ._evaluation import Annotation, ClassEvaluation
from ._inputs import Kept, Window
from ._result import Result

__version__: str = VERSION
__all__ = [
    "Annotation",
    "ClassEvaluation",
    "DeviceArray",
    "DeviceError",
    "Error",
    "Event",
    "Kept",
    "Pick",
    "Result",
    "Station",
    "TemplateChannel",
    "UsageError",
    "Window",
    "decompose",
    "discover",
    "match",
    "matrix",
    "pairs",
    "parameters",
    "scan",
]

"""Type aliases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
#: One weight per row; None means that every row counts once.
Weights = Floats | None
Seed = int | np.random.Generator | None
#: Any array-like, column or table, or one of Suffice's own containers.
Data = Any

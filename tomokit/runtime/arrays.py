"""Array types for kernel signatures: C-contiguous, with the element type and the number of axes."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

F32 = Annotated[NDArray[np.float32], np.float32, 1]
F32x2 = Annotated[NDArray[np.float32], np.float32, 2]
F32x3 = Annotated[NDArray[np.float32], np.float32, 3]
F64 = Annotated[NDArray[np.float64], np.float64, 1]
F64x2 = Annotated[NDArray[np.float64], np.float64, 2]
F64x3 = Annotated[NDArray[np.float64], np.float64, 3]
I32 = Annotated[NDArray[np.int32], np.int32, 1]
I32x2 = Annotated[NDArray[np.int32], np.int32, 2]
I64 = Annotated[NDArray[np.int64], np.int64, 1]
I64x2 = Annotated[NDArray[np.int64], np.int64, 2]
U8 = Annotated[NDArray[np.uint8], np.uint8, 1]
U64 = Annotated[NDArray[np.uint64], np.uint64, 1]
Flags = Annotated[NDArray[np.bool_], np.bool_, 1]

"""Process-wide settings. Only Examiner's own entry points apply them, never the Python API."""

import os
import sys

# Each library reads its variable once, when it is loaded. OMP_NUM_THREADS and MKL_NUM_THREADS are not listed, because
# torch reads them and training needs every core.
_THREAD_COUNT_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",  # Apple Accelerate
    "OPENCV_FOR_THREADS_NUM",
)


def configure_process() -> None:
    """Limit OpenCV and BLAS to one thread each, whether they are already loaded or are loaded later.

    `map_parallel` runs one page on each core, so the libraries' own threads would only oversubscribe the cores. Child
    processes inherit the limits. The function is idempotent, and on Linux it loads neither library.
    """
    for variable in _THREAD_COUNT_VARIABLES:
        os.environ[variable] = "1"

    # Only OpenCV's pthreads backend, which the Linux builds use, reads the variable.
    if "cv2" in sys.modules or sys.platform != "linux":
        import cv2

        cv2.setNumThreads(1)

    if "numpy" in sys.modules:  # Every package that loads a BLAS library imports numpy.
        from threadpoolctl import threadpool_limits

        threadpool_limits(limits=1, user_api="blas")

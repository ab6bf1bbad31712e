"""Stands in for harrow. Rank 0 is late for a PMIx fence, and a rank that does not wait for it fails."""

import ctypes
import os
import sys
import time
from pathlib import Path

pmix = ctypes.CDLL(f"{sys.prefix}/lib/libpmix.so.2")
NO_ITEMS = (None, ctypes.c_size_t(0))
arrived = Path("arrived")

assert pmix.PMIx_Init(None, *NO_ITEMS) == 0
if os.environ["SLURM_PROCID"] == "0":
    time.sleep(1)
    arrived.touch()
assert pmix.PMIx_Fence(*NO_ITEMS, *NO_ITEMS) == 0
has_waited = arrived.exists()
pmix.PMIx_Finalize(*NO_ITEMS)
sys.exit(0 if has_waited else 2)

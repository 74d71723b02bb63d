"""For `torchrun -m fs_pcseg_training`."""

import sys

from .main import main

sys.exit(main())

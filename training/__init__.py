"""Training: the collaborative knowledge graph, the models and the worker. The only user of torch."""

import atexit
import gc
import warnings

# PyG calls it on import, for a function that kgrec never uses.
warnings.filterwarnings("ignore", "`torch.jit.script` is", FutureWarning)
# Triton reports its objects as leaked if they are still frozen at exit; see `kgrec.startup`.
atexit.register(gc.unfreeze)

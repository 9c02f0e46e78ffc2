"""Learn a distance metric that explains a graph, with bounds that hold.

The public names are listed in `__init__.pyi` and load on first use, so that the command starts
quickly and the verifier never pulls in a solver.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

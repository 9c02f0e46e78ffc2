"""Problems with proved optima, and the means to test any solver on them."""

import lazy_loader

# Lazy, because every run of pytest imports the plugin from this package.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

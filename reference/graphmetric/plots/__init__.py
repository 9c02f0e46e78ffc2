"""Pictures, all in one style. Its colours and matplotlib settings are public."""

import lazy_loader

# Lazy, because the numbers in `scores` are also used by commands that draw nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

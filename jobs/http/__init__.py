"""An HTTP client for handlers. It turns each kind of answer into what the job should do next."""

import lazy_loader

# Every command imports the handlers, and httpx is slow to import. Only `Client` brings it in.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""What a fault may act on."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from chaos.rig.host import Host
from chaos.rig.site import Site
from config.servers import Redis


@dataclass(frozen=True)
class Scene:
    site: Site
    redis: Redis
    host: Host
    seed: int
    chance: Random
    # Held to signal or replace the producer.
    producing: threading.Lock = field(default_factory=threading.Lock)


Fault = Callable[[Scene], bool | None]

"""`PEER work` runs a worker. `PEER produce` answers calls to its producer, as lines of JSON."""

import json
import sys
from importlib import import_module, metadata

name, role = sys.argv[1:]
peer = import_module(f"{__package__}.{name}")
if role == "work":
    peer.work()
else:
    producer = peer.Peer()
    print(json.dumps(metadata.version(name)), flush=True)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(producer, method)(*arguments)), flush=True)

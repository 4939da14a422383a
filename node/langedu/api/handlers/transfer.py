"""Taking records out: export and forwarding."""

from langedu.api.routing import Handlers

handlers = Handlers()

"""`sightword serve`: the gateway on a socket."""

import ipaddress
import logging
import secrets
import socket
import sys
from types import FrameType

import uvicorn

from sightword.catalog import keys
from sightword.errors import Unavailable
from sightword.library import Library
from sightword.schemas import KeyRequest
from sightword.settings import Settings
from sightword_services.embedded import dispatcher_for
from sightword_services.gateway.app import create_app
from sightword_services.gateway.monitoring import monitor
from sightword_services.runtime.logs import log_as_json
from sightword_services.runtime.reconciler import Reconciler
from sightword_services.runtime.startup import open_when_ready, require_device

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int) -> None:
    log_as_json()
    require_device(settings)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    library = open_when_ready(settings, needs_weights=True)
    _provide_key(library)
    dispatcher = dispatcher_for(library)
    address = ipaddress.ip_address(listener.getsockname()[0])
    link_key = secrets.token_urlsafe(32) if _may_print_link(settings, address.is_loopback) else None
    app = create_app(library, dispatcher, in_process=False, link_key=link_key)
    monitor(app, library)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.backend.stopping.set()  # long polls answer now
            self.force_exit, self.should_exit = self.should_exit, True

    config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=25)
    reconciler = Reconciler(library, dispatcher.wake)
    log.info("Serving on http://%s:%d", host, listener.getsockname()[1])
    if link_key:
        shown = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        link = f"http://{shown}:{listener.getsockname()[1]}/#key={link_key}"  # browsers never send a fragment
        print(f"This link signs you in to the web page, until the server stops:\n\n    {link}\n", flush=True)
    try:
        Server(config).run([listener])
    finally:
        reconciler.close()
        dispatcher.close()
        library.close()


def _may_print_link(settings: Settings, is_loopback: bool) -> bool:
    """Output that is not a terminal may be kept, so it gets no key that the operator can do without."""
    return not settings.broker_url and (sys.stdout.isatty() or (is_loopback and not settings.api_key))


def _provide_key(library: Library) -> None:
    with library.catalog.write() as db:
        if library.settings.api_key:
            return keys.adopt(db, library.settings.api_key.strip())
        if not all(key.revoked for key in keys.every(db)):
            return None
        if library.settings.broker_url:  # a cluster's output ends up in shared logs
            return log.warning(
                "There is no key, so nobody gets in. Set SIGHTWORD_API_KEY, or run `sightword keys create`."
            )
        key = keys.create(db, KeyRequest(name="first", scope="admin")).key
    print(f"Your admin key, which is shown only now:\n\n    export SIGHTWORD_API_KEY={key}\n", flush=True)
    return None

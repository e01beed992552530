"""The embedded library: the gateway in this process, and workers beside it."""

from sightword.client import Client
from sightword.library import Library
from sightword.settings import Settings
from sightword_services.gateway.app import create_app
from sightword_services.gateway.transport import InProcessTransport
from sightword_services.runtime.processes import WorkerProcess
from sightword_services.runtime.runner import Runner


def connect(settings: Settings, collection: str = "default", spare: WorkerProcess | None = None) -> Client:
    library = Library(settings)
    runner = Runner(library, spare)

    def close() -> None:
        runner.close()
        library.close()

    transport = InProcessTransport(create_app(library, runner, in_process=True), close)
    try:
        return Client("http://embedded", collection=collection, transport=transport)
    except BaseException:
        transport.close()
        raise

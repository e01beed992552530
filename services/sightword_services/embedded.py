"""The gateway in this process. Its work goes to local workers or, with a broker set, to the cluster's."""

from contextlib import ExitStack

from sightword.client import Client
from sightword.library import Library
from sightword.settings import Settings
from sightword_services.gateway.app import create_app
from sightword_services.gateway.context import Dispatcher
from sightword_services.gateway.transport import InProcessTransport
from sightword_services.runtime.processes import WorkerProcess
from sightword_services.runtime.reconciler import Reconciler
from sightword_services.runtime.runner import Runner


def dispatcher_for(library: Library, spare: WorkerProcess | None = None) -> Dispatcher:
    if not library.settings.broker_url:
        return Runner(library, spare)
    from sightword_services.runtime.broker import Broker  # Celery is slow to import

    return Broker(library)


def connect(settings: Settings, collection: str = "default", spare: WorkerProcess | None = None) -> Client:
    with ExitStack() as stack:
        library = Library(settings)
        stack.callback(library.close)
        dispatcher = dispatcher_for(library, spare)
        stack.callback(dispatcher.close)
        if settings.broker_url:  # there may be no other gateway
            stack.callback(Reconciler(library, dispatcher.wake).close)
        transport = InProcessTransport(create_app(library, dispatcher, in_process=True), stack.pop_all().close)
        stack.callback(transport.close)
        client = Client(
            "http://embedded", collection=collection, transport=transport, shares_files=not settings.broker_url
        )
        stack.pop_all()
        return client

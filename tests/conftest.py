import os
import secrets

import hypothesis
import pytest

from sightword import Client
from sightword.library import Library
from sightword.settings import Settings
from sightword_services.gateway.app import create_app
from sightword_services.gateway.transport import InProcessTransport
from sightword_services.runtime.runner import Runner
from tests.support import servers, tiny_encoder
from tests.support.command import Command

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis.settings.load_profile("seeded")

for variable in [name for name in os.environ if name.startswith("SIGHTWORD_")]:
    del os.environ[variable]  # no test may reach the developer's own library


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The settings that select the tiny encoder."""
    folder = tmp_path_factory.mktemp("tiny")
    return {"weights": tiny_encoder.write(folder / "weights"), "cache": folder / "cache"}


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_settings(request, tiny, tmp_path_factory):
    """Makes the settings of an empty library, on each kind of database."""
    server = request.getfixturevalue("postgres") if request.param == "postgresql" else None

    def make():
        url = server and server.new_database()
        return Settings(home=tmp_path_factory.mktemp("home"), database_url=url, cores=2, **tiny)

    return make


@pytest.fixture
def library(new_settings):
    """An empty library with no runner, for tests that run stages themselves."""
    library = Library(new_settings())
    yield library
    library.close()


@pytest.fixture(scope="session")
def transport(new_settings):
    library = Library(new_settings())
    runner = Runner(library)
    transport = InProcessTransport(create_app(library, runner, in_process=True), runner.close)
    yield transport
    transport.close()
    library.close()


@pytest.fixture
def new_client(transport):
    """Makes clients, each of a new collection. Tests share a library, and so its worker."""
    return lambda: Client("http://embedded", collection=secrets.token_hex(4), transport=transport)


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def command(tiny, tmp_path):
    return Command(SIGHTWORD_HOME=tmp_path / "home", SIGHTWORD_WEIGHTS=tiny["weights"], SIGHTWORD_CACHE=tiny["cache"])

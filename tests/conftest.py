import os
import secrets
from contextlib import ExitStack

import hypothesis
import pytest

from sightword import Client
from sightword.library import Library
from sightword.settings import Settings, Source
from sightword_services.gateway.app import create_app
from sightword_services.gateway.transport import InProcessTransport
from sightword_services.runtime.runner import Runner
from tests.support import servers, tiny_encoder
from tests.support.cluster import Cluster
from tests.support.command import Command

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis.settings.load_profile("seeded")

for variable in [name for name in os.environ if name.startswith("SIGHTWORD_")]:
    del os.environ[variable]  # no test may reach the developer's own library


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The settings that select the tiny encoder."""
    folder = tmp_path_factory.mktemp("tiny")
    os.environ["NUMBA_CACHE_DIR"] = str(tmp_path_factory.getbasetemp().parent / "kernels")  # one for all processes
    return {"weights": tiny_encoder.write(folder / "weights"), "cache": folder / "cache"}


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def minio():
    with servers.Minio() as server:
        yield server


@pytest.fixture(scope="session")
def cluster(postgres, redis, minio, tiny, tmp_path_factory):
    """A gateway and the four workers, which tests share. Its one source is s3://sources/allowed."""
    with Cluster(
        tmp_path_factory.mktemp("cluster"), postgres, redis, minio, sources="s3://sources/allowed", **tiny
    ) as cluster:
        yield cluster.start_all()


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
def embedded(tiny, minio, tmp_path_factory):
    """The transport of an embedded library, which tests share, and so its worker."""
    source = Source(
        prefix="s3://sources/allowed", endpoint=minio.url, access_key=minio.access_key, secret_key=minio.secret_key
    )
    library = Library(Settings(home=tmp_path_factory.mktemp("embedded"), sources=[source], cores=2, **tiny))
    runner = Runner(library)
    transport = InProcessTransport(create_app(library, runner, in_process=True), runner.close)
    yield transport
    transport.close()
    library.close()


@pytest.fixture(params=["embedded", "cluster"])
def new_client(request):
    """Makes clients, each of a new collection. One suite of behaviour runs on both kinds."""
    backend = request.getfixturevalue(request.param)
    with ExitStack() as stack:

        def make():
            name = secrets.token_hex(4)
            if request.param == "cluster":
                return stack.enter_context(backend.client(name))
            return Client("http://embedded", collection=name, transport=backend, shares_files=True)

        yield make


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

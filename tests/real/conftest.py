import pytest

from sightword.images.samples import sample_paths
from sightword.models.encoders import Encoders
from sightword.settings import Settings
from sightword_services.embedded import connect


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """The settings of a library on the published weights, which are downloaded if need be."""
    folder = tmp_path_factory.mktemp("real")
    settings = Settings(home=folder / "home", cache=folder / "cache")
    Encoders(settings).checkpoint()
    return settings


@pytest.fixture(scope="session")
def samples(real):
    with connect(real) as client:
        assert client.ingest(*sample_paths()).done == len(sample_paths())
        yield client

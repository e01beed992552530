import sys

import pytest

from tests.support import fuzzing
from tests.support.deployments import run


@pytest.mark.parametrize("reader", fuzzing.READERS)
def test_each_mutated_input_gives_a_result_or_a_clear_error(reader):
    tried, accepted = map(int, run(sys.executable, "-m", fuzzing.__name__, reader, "2").split())
    assert 0 < accepted < tried

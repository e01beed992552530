"""What the API takes and gives. The command line's `--json` prints these."""

# ruff: noqa: F403
from sightword.schemas.administration import *
from sightword.schemas.base import *
from sightword.schemas.files import *
from sightword.schemas.images import *
from sightword.schemas.jobs import *
from sightword.schemas.models import *
from sightword.schemas.search import *
from sightword.schemas.teaching import *

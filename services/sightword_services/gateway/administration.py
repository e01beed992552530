"""Routes for collections, keys and the installation as a whole."""

from pathlib import Path
from typing import Annotated

import fastapi
from fastapi import APIRouter, Response

from sightword.catalog import keys
from sightword.curation import diagnosis, editing, viewing
from sightword.errors import Forbidden
from sightword.models import weights
from sightword.schemas import (
    Access,
    Checks,
    Collection,
    Collections,
    FetchRequest,
    Key,
    KeyRequest,
    Keys,
    NewKey,
    Weights,
)
from sightword_services.gateway.context import (
    ADMINISTRATOR,
    COLLECTION,
    Administered,
    Calling,
    Readable,
    Served,
    Writable,
    answer,
)

router = APIRouter(tags=["administration"])


@router.get("/v1/collections", response_model=Collections)
def list_collections(backend: Served, caller: Calling) -> Response:
    return answer(Collections(collections=viewing.summaries(backend.library, caller.opens)))


@router.get(COLLECTION, response_model=Collection)
def get_collection(backend: Served, name: Readable) -> Response:
    return answer(viewing.summary(backend.library, name))


@router.put(COLLECTION, response_model=Collection)
def make_collection(backend: Served, name: Writable) -> Response:
    backend.library.ensure_collection(name)
    return answer(viewing.summary(backend.library, name))


@router.delete(COLLECTION, status_code=204)
def delete_collection(backend: Served, name: Administered) -> None:
    """Removes all its images, tags, jobs and objects. Source files are not touched."""
    editing.delete_collection(backend.library, name)


@router.get("/v1/access", response_model=Access)
async def get_access(caller: Calling) -> Response:
    """What the caller's own key allows."""
    return answer(Access(scope=caller.scope, collections=caller.collections))


@router.post("/v1/keys", response_model=NewKey, status_code=201, dependencies=[ADMINISTRATOR])
def create_key(backend: Served, request: KeyRequest) -> Response:
    with backend.library.catalog.write() as db:
        return answer(keys.create(db, request), 201)


@router.get("/v1/keys", response_model=Keys, dependencies=[ADMINISTRATOR])
def list_keys(backend: Served) -> Response:
    with backend.library.catalog.read() as db:
        return answer(Keys(keys=keys.every(db)))


@router.delete("/v1/keys/{id}", response_model=Key, dependencies=[ADMINISTRATOR])
def revoke_key(backend: Served, id: Annotated[str, fastapi.Path(pattern=r"^[\w-]+$")]) -> Response:
    with backend.library.catalog.write() as db:
        return answer(keys.revoke(db, id))


@router.post("/v1/weights", response_model=Weights, dependencies=[ADMINISTRATOR])
def fetch_weights(backend: Served, request: FetchRequest) -> Response:
    """Has the gateway fetch its own encoder, from the pinned revision."""
    encoders = backend.library.encoders
    if request.out:
        if not backend.in_process:
            raise Forbidden("The server does not write to paths that a caller names. Unset SIGHTWORD_URL for this.")
        weights.copy(list(map(encoders.checkpoint, weights.EVERY)), Path(request.out), force=request.force)
    elif not backend.library.settings.weights:
        encoders.checkpoint(weights.DINOV2)
    trial = encoders.trial()
    return answer(Weights(folder=request.out or str(encoders.checkpoint().folder), arithmetic=trial.arithmetic))


@router.get("/v1/doctor", response_model=Checks, dependencies=[ADMINISTRATOR])
def doctor(backend: Served) -> Response:
    backend.dispatcher.refresh()
    return answer(Checks(checks=diagnosis.diagnose(backend.library)))

"""Routes that teach a word."""

from fastapi import APIRouter, Response

from sightword.schemas import Model, SuggestionRequest, Suggestions, WordCheck, WordRequest
from sightword.search import teaching
from sightword.training import activation, taught
from sightword_services.gateway.context import COLLECTION, Readable, Served, Writable, answer
from sightword_services.gateway.models import MODEL, Named

router = APIRouter(tags=["teaching"])


@router.post(COLLECTION + "/suggestions", response_model=Suggestions)
def suggest(backend: Served, name: Readable, request: SuggestionRequest) -> Response:
    """For any word, the images most worth labelling next."""
    return answer(teaching.suggest(backend.library, backend.searcher, name, request))


@router.post(COLLECTION + "/words", response_model=Model, status_code=201)
def learn_word(backend: Served, name: Writable, request: WordRequest) -> Response:
    """Makes people's answers on a word into a new version of that word's own model. It is not activated."""
    title = taught.store(backend.library, backend.searcher, name, request)
    return answer(activation.get(backend.library, name, title), 201)


@router.post(MODEL + "/check", response_model=WordCheck)
def check_word(backend: Served, name: Writable, model: Named) -> Response:
    """A taught word's precision, which is also put in its scores, and a random sample to judge for a better measure."""
    return answer(taught.check(backend.library, backend.searcher, name, model))

"""Running a library's batches by hand, to stop between any two."""

from sightword.catalog import ledger
from sightword.ingestion import progress, submission
from sightword.schemas import IngestRequest
from sightword_services.runtime.execution import STAGES

LOCAL = submission.Sender(reads_paths=True)


def submit(library, source):
    return submission.submit(library, "default", IngestRequest(sources=[str(source)]), LOCAL)


def claim(library):
    with library.catalog.write() as db:
        queues = [*ledger.ROLES, *ledger.TRAINING.values()]
        job = ledger.next_job(db, queues)
        return job and ledger.claim(db, job, queues)


def run(library, lease):
    STAGES[lease.stage](library, lease)
    return lease


def drain(library):
    while lease := claim(library):
        run(library, lease)


def ingest(library, source):
    job = submit(library, source)
    drain(library)
    return progress.describe(library, job)

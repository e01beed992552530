"""Training `kernel` on stored embeddings, and applying it to them all, as whole commands."""

import tempfile
from pathlib import Path

from benchmarks import harness, synthetic


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    labelled = harness.corel(options.data, "train")
    with tempfile.TemporaryDirectory() as scratch:
        spread = synthetic.Spread(synthetic.embeddings(Path(options.keep or scratch, "real"), list(labelled)))
        for count in (4500, 100_000):
            synthetic.fill(home := Path(scratch, str(count)), spread, count, list(labelled.values()))
            harness.sightword(home, "models", "deactivate", "default")
            for command in (["train", "tagger", "--name", "m"], ["models", "activate", "m"]):
                run = harness.sightword(home, *command, watch_memory=True)
                print(
                    f"{count:,} images, {' '.join(command[:2])}: {run.seconds:.1f} s, {run.peak_bytes / 1e9:.2f} GB",
                    flush=True,
                )


if __name__ == "__main__":
    main()

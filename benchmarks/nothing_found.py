"""Ingest every second class of Caltech-101 and ask for all 99 by name: does search know what is not there?"""

import tempfile
from pathlib import Path

from benchmarks.harness import parser
from sightword_services import open_library


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--other-half", action="store_true", help="the classes that the cut-off was chosen on")
    options = arguments.parse_args()
    classes = sorted(folder.name for folder in options.data.glob("caltech101/train/*"))
    present = classes[options.other_half :: 2]
    folders = [folder for name in present for folder in options.data.glob(f"caltech101/*/{name}")]
    with tempfile.TemporaryDirectory() as home, open_library(home) as library:
        total = library.ingest(*folders).done
        found = {
            name: [Path(hit.path).parent.name for hit in library.search(name.replace("_", " "), limit=total)]
            for name in classes
        }
    absent = [name for name in classes if name not in present]
    mistaken = {name: found[name][0] for name in absent if found[name]}
    right, shown = sum(found[name].count(name) for name in present), sum(len(found[name]) for name in present)
    print(f"Absent classes that find nothing: {1 - len(mistaken) / len(absent):.1%} of {len(absent)}. Else: {mistaken}")
    print(
        f"Present classes' images found: {right / total:.1%} of {total}; {right / shown:.1%} of hits are of the class"
    )


if __name__ == "__main__":
    main()

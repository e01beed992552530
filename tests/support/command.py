"""The installed command, as a process."""

import json
import os
import subprocess
import sys
from pathlib import Path

EXECUTABLE = str(Path(sys.executable).with_name("sightword"))


class Command:
    def __init__(self, **environment):
        self.environment = os.environ | {name: str(value) for name, value in environment.items()}

    def start(self, *arguments, prefix=(), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([*prefix, EXECUTABLE, *map(str, arguments)], env=self.environment, **pipes | options)

    def run(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            try:
                output, errors = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode == status, errors
        assert "Traceback" not in errors
        return subprocess.CompletedProcess(arguments, status, output, errors)

    def json(self, *arguments, **options):
        return [json.loads(line) for line in self.run(*arguments, "--json", **options).stdout.split("\n")[:-1]]

    def on_open(self, folder, code):
        """Run `code`, which sees `path`, whenever one of the command's processes opens a JPEG by its name."""
        folder.mkdir(exist_ok=True)
        hook = f"""
import os, sys, time
def hook(event, arguments):
    if event == "open" and isinstance(path := arguments[0], str) and path.endswith(".jpg") and "thumbnails" not in path:
        {code}
sys.addaudithook(hook)
"""
        (folder / "sitecustomize.py").write_text(hook)
        self.environment |= {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}

"""Takes files out of the one wheel in a folder: unpack.py FOLDER DESTINATION PREFIX..."""

import sys
import zipfile
from pathlib import Path


def unpack(folder: Path, destination: Path, prefixes: tuple[str, ...]) -> None:
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wanted = [name for name in wheel.namelist() if Path(name).name.startswith(prefixes)]
        if not wanted:
            sys.exit(f"{wheel.filename} holds none of {prefixes}")
        files = [Path(wheel.extract(name, folder)) for name in wanted]
    # Moved in last, so that a program looking there never loads half a library.
    for file in files:
        file.replace(destination / file.name)


unpack(Path(sys.argv[1]), Path(sys.argv[2]), tuple(sys.argv[3:]))

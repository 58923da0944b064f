"""Creates a conda environment with py-rattler, where no conda client is installed.

Usage: create_environment.py FILE PREFIX
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(file: Path, prefix: Path) -> None:
    environment = yaml.safe_load(file.read_text())
    records = await rattler.solve(
        environment["channels"],
        # Given as strings they would be parsed strictly, which refuses conda's `name=version=build`.
        [rattler.MatchSpec(spec) for spec in environment["dependencies"]],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    print(f"webkiln: installing {len(records)} packages", file=sys.stderr)
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))

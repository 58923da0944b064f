"""Creates a conda environment with py-rattler, where no conda client is installed.

Usage: create_environment.py FILE PREFIX
"""

import asyncio
import sys
from pathlib import Path

import rattler


def list_under(key: str, text: str) -> list[str]:
    """Reads one of the file's lists. They are flat, so this needs no YAML library."""
    items = []
    section = ""
    for line in text.splitlines():
        content = line.partition("#")[0].strip()
        if content.startswith("- "):
            if section == key:
                items.append(content[2:])
        elif content:
            section = content.partition(":")[0]
    return items


async def create(file: Path, prefix: Path) -> None:
    text = file.read_text()
    records = await rattler.solve(
        list_under("channels", text),
        # Given as strings they would be parsed strictly, which refuses conda's `name=version=build`.
        [rattler.MatchSpec(spec) for spec in list_under("dependencies", text)],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    print(f"webkiln: installing {len(records)} packages", file=sys.stderr)
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))

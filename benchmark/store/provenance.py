"""What produced a result. No path, host or user name belongs here."""

import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version


def provenance() -> dict[str, str]:
    return {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), **_software()}


@cache
def _software() -> dict[str, str]:
    packages = {name: version(name) for name in ("latentbench", "torch", "numpy")}
    return {
        **packages,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
    }

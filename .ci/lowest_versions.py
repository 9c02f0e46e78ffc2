"""Print pip constraints that hold what users install to its lowest declared versions."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
extras = project["optional-dependencies"]
for_users = [extras[name] for name in extras if name not in ("docs", "dev")]
for requirement in (line for group in (project["dependencies"], *for_users) for line in group):
    if match := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement):
        print(f"{match[1]}=={match[2]}")

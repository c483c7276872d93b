"""Writes the large documents of `bench/run openapi`: documents.py GITHUB.json STRIPE.yaml.gz FOLDER."""

import gzip
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import yaml


def multiply(text: str, copies: int) -> dict[str, Any]:
    """Return a document with that many copies of each path and component, each under its own name."""
    whole = json.loads(text) | {"paths": {}, "components": {}}
    for n in range(copies):
        copy = json.loads(re.sub(r'("#/components/\w+/|"operationId": ")', rf"\1v{n}-", text))
        whole["paths"] |= {f"/v{n}{path}": item for path, item in copy["paths"].items()}
        for kind, named in copy["components"].items():
            whole["components"].setdefault(kind, {}).update({f"v{n}-{name}": part for name, part in named.items()})
    return whole


def save(document: dict[str, Any], file: Path) -> None:
    file.write_text(json.dumps(document, indent=2, default=str))


github, stripe, folder = map(Path, sys.argv[1:])
folder.mkdir(exist_ok=True)
shutil.copyfile(github, folder / "github.json")
save(multiply(github.read_text(encoding="utf-8"), 10), folder / "github-10x.json")
stripe_yaml = gzip.decompress(stripe.read_bytes())
(folder / "stripe.yaml").write_bytes(stripe_yaml)
save(yaml.load(stripe_yaml, Loader=yaml.CSafeLoader), folder / "stripe.json")

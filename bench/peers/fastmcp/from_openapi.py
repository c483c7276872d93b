"""Serves an OpenAPI document on stdio with FastMCP's from_openapi: from_openapi.py DOCUMENT BASE_URL."""

import json
import sys
from pathlib import Path
from typing import Any

import httpx2
from fastmcp import FastMCP


def read(document: Path) -> dict[str, Any]:
    if document.suffix == ".json":
        return json.loads(document.read_bytes())
    import yaml

    return yaml.load(document.read_bytes(), Loader=yaml.CSafeLoader)


api = httpx2.AsyncClient(base_url=sys.argv[2], trust_env=False)
FastMCP.from_openapi(read(Path(sys.argv[1])), client=api).run(show_banner=False, log_level="WARNING")

"""Serves a stdio server over Streamable HTTP with FastMCP's proxy, in its fastest settings: proxy.py PORT COMMAND."""

import sys

import uvicorn
import uvloop
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
from mcp.client.caching import CacheConfig


async def main(port: int, command: str) -> None:
    cache = CacheConfig(default_ttl_ms=300_000)  # It caches lists, and no tool's result.
    # A proxy reuses the session of a client that is already connected.
    async with Client(StdioTransport(command, []), cache=cache) as client:
        app = create_proxy(client).http_app(json_response=True)
        config = uvicorn.Config(app, host="127.0.0.1", port=port, http="httptools", log_level="warning", access_log=False)
        await uvicorn.Server(config).serve()


uvloop.run(main(int(sys.argv[1]), sys.argv[2]))

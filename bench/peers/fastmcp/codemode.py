"""Serves FastMCP's code mode on stdio, over the servers of a Toolbus config: codemode.py FORM CONFIG GITEA_DOCUMENT.

The form "transform" is the CodeMode transform in front of proxies, with FastMCP's own sandbox provider.
The form "tuned" is the quickest that we could build from FastMCP's parts. Its CodeModeClient does not list
the tools before each inner call, and its provider keeps the sandbox's processes between scripts.
"""

import json
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
import uvloop
from fastmcp import Client, FastMCP
from fastmcp.client.group import ClientGroup
from fastmcp.client.transports import StdioTransport
from fastmcp.experimental.client.code_mode import CodeModeClient
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.server import create_proxy
from fastmcp.server.providers.openapi import MCPType, RouteMap
from fastmcp.tools import ToolResult
from mcp.client.caching import CacheConfig
from pydantic_monty import AsyncMonty

# The transform lists every tool before each inner call, so it gets only the part of Gitea that the tasks use.
ISSUE_ROUTES = [
    RouteMap(methods=["GET"], pattern=r"^/repos/\{owner\}/\{repo\}/issues(/\{index\}(/comments)?)?$", mcp_type=MCPType.TOOL),
    RouteMap(mcp_type=MCPType.EXCLUDE),
]


class KeptSandbox:
    """A sandbox provider that takes its sessions from one pool."""

    def __init__(self, pool: AsyncMonty) -> None:
        self.pool = pool

    async def run(
        self,
        code: str,
        *,
        inputs: dict[str, Any] | None = None,
        external_functions: dict[str, Callable[..., Any]] | None = None,
    ) -> Any:
        async with self.pool.checkout() as session:
            return await session.feed_run(code, inputs=inputs, external_lookup=external_functions)


def stdio_client(entry: dict[str, Any]) -> Client:
    transport = StdioTransport(entry["command"], entry.get("args", []), entry.get("env"), entry["cwd"])
    return Client(transport, cache=CacheConfig(default_ttl_ms=300_000))  # It caches lists, and no tool's result.


def gitea_server(entry: dict[str, Any], document: Path) -> FastMCP:
    api = httpx2.AsyncClient(base_url=entry["baseUrl"], headers=entry["headers"], trust_env=False, timeout=60)
    return FastMCP.from_openapi(json.loads(document.read_bytes()), client=api, route_maps=ISSUE_ROUTES, validate_output=False)


async def transform(clients: dict[str, Client], gitea: FastMCP, stack: AsyncExitStack) -> FastMCP:
    server = FastMCP(transforms=[CodeMode(max_tool_calls=None)], dereference_schemas=False)
    server.mount(gitea, namespace="gitea")
    for name, client in clients.items():
        # A proxy reuses the session of a client that is already connected.
        await stack.enter_async_context(client)
        server.mount(create_proxy(client), namespace=name)
    return server


async def tuned(clients: dict[str, Client], gitea: FastMCP, stack: AsyncExitStack) -> FastMCP:
    sandbox = KeptSandbox(await stack.enter_async_context(AsyncMonty()))
    group = ClientGroup({**clients, "gitea": Client(gitea)})
    code_mode = await stack.enter_async_context(CodeModeClient(group, sandbox_provider=sandbox, max_tool_calls=None))
    server = FastMCP()

    @server.tool
    async def execute(code: str) -> ToolResult:
        return ToolResult.from_mcp_result(await code_mode.call_tool_mcp("execute", {"code": code}))

    return server


async def main(form: str, config: Path, document: Path) -> None:
    entries = json.loads(config.read_bytes())["mcpServers"]
    gitea = gitea_server(entries.pop("gitea"), document)
    clients = {name: stdio_client(entry) for name, entry in entries.items()}
    async with AsyncExitStack() as stack:
        server = await {"transform": transform, "tuned": tuned}[form](clients, gitea, stack)
        await server.run_async(show_banner=False, log_level="WARNING")


uvloop.run(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))

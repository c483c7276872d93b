"""Serves the workload with the official Python SDK, in its fastest settings. Flags as in ../../workload."""

import argparse
from typing import Annotated

import uvloop
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.tools import Tool
from pydantic import BaseModel, Field

SEARCH_DOC = (
    "Search the operations logbook for past entries. Use this when the user asks about "
    "a previous incident, an error message, or how something was handled before."
)


class Hit(BaseModel):
    date: str
    author: str
    text: str


class SearchResult(BaseModel):
    hits: list[Hit]


# The tools are async because the SDK sends a plain function to a thread.
async def search_logbook(
    query: Annotated[str, Field(description="Words to look for")],
    limit: Annotated[int, Field(description="Most entries to return")] = 5,
) -> SearchResult:
    text = 'Transfers stalled on "{}" at the storage site.\nRestarted the agent and the queue drained within 20 minutes.'
    return SearchResult(hits=[Hit(date="2026-03-14", author=f"shift-{i}", text=text.format(query)) for i in range(limit)])


async def echo(text: Annotated[str, Field(description="Text to send back")]) -> str:
    return text


parser = argparse.ArgumentParser(add_help=False)
parser.add_argument("-http")
parser.add_argument("-tools", type=int, default=0)
flags = parser.parse_args()

search = Tool.from_function(search_logbook, description=SEARCH_DOC)
copies = [search.model_copy(update={"name": f"search_{i:04}"}) for i in range(flags.tools)]
server = MCPServer("python", tools=[search, *copies], log_level="WARNING")
server.add_tool(echo, description="Send the text back.", structured_output=False)

if flags.http:
    import uvicorn

    host, port = flags.http.split(":")
    app = server.streamable_http_app(json_response=True)
    uvicorn.run(app, host=host, port=int(port), loop="uvloop", http="httptools", log_level="warning", access_log=False)
else:
    uvloop.run(server.run_stdio_async())

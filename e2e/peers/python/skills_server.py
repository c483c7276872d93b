"""A server made with the official Python SDK, which offers the skills in the folder that its first argument names."""

import sys
from pathlib import Path

import program
from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer

server = MCPServer("skills", extensions=[Skills(Path(sys.argv[1]))])
program.serve(server.run, server.streamable_http_app)

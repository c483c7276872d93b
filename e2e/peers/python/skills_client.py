"""A client made with the official Python SDK, which gets and verifies all of a server's skills."""

from collections.abc import Awaitable, Callable
from typing import Any

import program
from mcp import Client, StdioServerParameters
from mcp.extensions.skills.client import SkillsClient, SkillsClientExtension
from pydantic import BaseModel


class Loaded(BaseModel):
    """The URIs of the files that passed verification, and of what each skill's folder holds."""

    files: list[str] = []
    children: list[str] = []


def connect(script: dict[str, Any], _answer: object) -> Client:
    server = script.get("url") or StdioServerParameters(command=script["command"][0], args=script["command"][1:])
    return Client(server, mode="legacy" if script["legacy"] else "auto", extensions=[SkillsClientExtension()])


async def load(skills: SkillsClient) -> Loaded:
    loaded = Loaded()
    for listed in (await skills.list_skills()).skills:
        skill = (await skills.get_skill(listed.uri)).skill
        for resource in skill.resources:
            loaded.files.append((await skills.read_file(skill, resource.uri)).uri)
        folder = await skills.read_directory(skill.uri.removesuffix("/SKILL.md"))
        loaded.children.extend(child.uri for child in folder.resources)
    return loaded


def methods(client: Client) -> dict[str, Callable[[], Awaitable[BaseModel]]]:
    return {"load": lambda: load(client.extension(SkillsClientExtension))}


program.play(connect, methods)

"""The paths of a cloud's API that run one of Anthropic's models, in one project and region."""

import re

_WORD = r"[\w.:-]*"


def bedrock_routes(region: str) -> str:
    """Other makers' models take requests of other shapes, in which ccr would not see a fetch."""
    claude = rf"(?:[\w-]+\.)?anthropic\.{_WORD}"
    arn = rf"arn:aws[\w-]*:bedrock:{re.escape(region)}:\d*:"
    resource = (
        rf"(?:inference-profile|foundation-model)%2F{claude}"
        r"|(?:application-inference-profile|provisioned-model)%2F\w+"
    )
    return rf"/model/(?P<model>{claude}|{arn}(?:{resource}))/invoke(?:-with-response-stream)?"


def vertex_routes(project: str, region: str) -> str:
    place = f"/projects/{re.escape(project)}/locations/{re.escape(region)}"
    return rf"{place}/publishers/anthropic/models/(?P<model>\w[\w.@-]*):(?:streamRaw|raw)Predict"

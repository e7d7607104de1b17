import base64
import json
import threading
from contextlib import closing

import pytest

from containers.gateway import Provider
from containers.gateway.clouds.routes import bedrock_routes, vertex_routes
from tests.helpers.clouds import SECRET, bedrock_frame
from tests.helpers.servers import MESSAGE, ask, client

BEDROCK, VERTEX = bedrock_routes("eu-west-1"), vertex_routes("shop", "europe-west1")
STREAM = "/model/anthropic.claude-x-v1:0/invoke-with-response-stream"
ARN = "/model/arn:aws:bedrock:{}:1:application-inference-profile%2Fab1/invoke"
GOOGLE = "/projects/{}/locations/{}/publishers/{}/models/claude-x@1:streamRawPredict"


@pytest.mark.parametrize(
    ("routes", "path", "is_forwarded"),
    [
        (BEDROCK, STREAM, True),
        (BEDROCK, ARN.format("eu-west-1"), True),
        (BEDROCK, ARN.format("us-east-1"), False),
        (BEDROCK, "/model/amazon.nova-pro-v1:0/invoke", False),
        (BEDROCK, "/model/anthropic.claude-x/converse", False),
        (BEDROCK, "/model/anthropic.x%2F..%2F..%2Fasync-invoke/invoke", False),
        (BEDROCK, "/async-invoke", False),
        (BEDROCK, "/v1/messages", False),
        (VERTEX, GOOGLE.format("shop", "europe-west1", "anthropic"), True),
        (VERTEX, GOOGLE.format("other", "europe-west1", "anthropic"), False),
        (VERTEX, GOOGLE.format("shop", "us-east5", "anthropic"), False),
        (VERTEX, GOOGLE.format("shop", "europe-west1", "google"), False),
        (VERTEX, "/projects/shop/locations/europe-west1/customJobs", False),
    ],
)
def test_only_the_model_routes_of_one_project_and_region_are_forwarded(
    open_gateway, serve, routes, path, is_forwarded
):
    cloud = serve()
    answer = ask(open_gateway(provider=Provider(cloud.url, {}, routes=routes)), path=path)
    assert (answer.status, len(cloud.requests)) == ((200, 1) if is_forwarded else (404, 0))


def test_binary_events_pass_as_they_come_and_are_counted_and_masked(open_gateway, serve):
    first = bedrock_frame({"type": "message_start", "message": {"usage": {"input_tokens": 7}}})
    rest = bedrock_frame({"type": "error", "error": {"message": f"Bad key {SECRET}"}})
    first_arrived = threading.Event()

    def answer(handler):
        kind = b"content-type: application/vnd.amazon.eventstream"
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n%s\r\ntransfer-encoding: chunked\r\n\r\n" % kind)
        handler.chunk(first + rest[:9])
        assert first_arrived.wait(30)
        handler.chunk(rest[9:])
        handler.chunk(b"")

    provider = Provider(serve(answer).url, {"authorization": f"Bearer {SECRET}"}, routes=BEDROCK)
    gateway = open_gateway(provider=provider)
    with closing(client(gateway)) as connection:
        connection.request("POST", STREAM, json.dumps(MESSAGE), {"x-api-key": gateway.placeholder})
        response = connection.getresponse()
        assert response.read(len(first)) == first
        first_arrived.set()
        last = response.read()
    decoder = pytest.importorskip("botocore.eventstream").EventStreamBuffer()
    decoder.add_data(last)
    (event,) = decoder
    text = base64.b64decode(json.loads(event.payload)["bytes"]).decode()
    assert "Bad key" in text
    assert SECRET not in text
    assert gateway.usage.input == 7

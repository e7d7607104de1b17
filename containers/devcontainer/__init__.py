"""The dev container's recipe, which has two services: `dev`, where the agent runs, and `gateway`.

`check` and `forward` run in dev, and `serve` in the gateway. `link` is shared, and the rest runs on the host.
"""

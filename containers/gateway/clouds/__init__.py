"""What the gateway must know of Bedrock and Vertex. Foundry speaks Anthropic's own API."""

"""The environment variables that tell programs which certificate authorities to trust."""

COMMON = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
"""Each names a file that many programs read. The gateway trusts these files too."""
FOR_ONE_TOOL = ("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO")
"""Each names a file for one tool, so it has no say in which provider is trusted with a key."""
FILES = (*COMMON, *FOR_ONE_TOOL)
FOLDER = "SSL_CERT_DIR"

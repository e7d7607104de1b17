services:
  # Where the agent runs. It has no network: its one way out is the gateway's socket.
  dev:
    build: {context: ., target: dev}
    network_mode: none
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    pids_limit: 4096
    init: true
    depends_on:
      gateway: {condition: service_healthy}
    volumes:
      - ..:/workspace
      - .:/workspace/.devcontainer:ro
@GIT_MOUNTS@
      - ./managed-settings.json:/etc/claude-code/managed-settings.json:ro
      - ./policy.json:/etc/claude-code/policy.json:ro
      - link:/run/ccr:ro
    environment:
      # dev does not start unless these are read-only too.
      CCR_READ_ONLY: @GIT_READ_ONLY@
      # Docker fills in any proxy variable that is left out from your own settings, password included.
      HTTP_PROXY: &gateway http://127.0.0.1:@PORT@
      HTTPS_PROXY: *gateway
      http_proxy: *gateway
      https_proxy: *gateway
      NO_PROXY: &local localhost,127.0.0.1,::1
      no_proxy: *local
      ALL_PROXY: ""
      all_proxy: ""
      FTP_PROXY: ""
      ftp_proxy: ""
      # Voids the git credential helper that an editor installs.
      GIT_CONFIG_COUNT: "1"
      GIT_CONFIG_KEY_0: credential.helper
      GIT_CONFIG_VALUE_0: ""

  # It alone has the network and the key. Denied hosts show in its log.
  gateway:
    build: {context: ., target: gateway}
    restart: on-failure
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    volumes:
      - type: bind
        source: ${CCR_HOME:-~/.ccr}/devcontainers/@ID@
        target: /etc/ccr/handover
        read_only: true
        bind: {create_host_path: false}
      - .:/etc/ccr/recipe:ro
      - link:/run/ccr
    healthcheck: {test: [CMD, test, -S, /run/ccr/gateway.sock], interval: 1s, retries: 30}
    logging: {driver: json-file, options: {max-size: 10m}}

volumes:
  link:

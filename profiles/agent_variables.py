"""Which of a profile's variables reach Claude Code in a chain. Any that is not listed here stays out.

What stays out is named in the plan. These groups of Claude Code's documented variables do so on purpose:

- Credentials, addresses, headers, certificates and proxies, which the gateway holds.
- Those that load code or settings, or drop hooks: CLAUDE_CODE_SIMPLE, CLAUDE_CODE_SAFE_MODE,
  CLAUDE_CONFIG_DIR, CLAUDE_ENV_FILE, CLAUDE_CODE_SHELL, CLAUDE_CODE_SHELL_PREFIX, and all for plugins,
  teams, IDEs and remotes.
- Those that change what the guard assumes: the shell's folder, the temporary folder, tool search, and
  sub-agents that go to the background.
- CLAUDE_CODE_EXTRA_BODY, which may hold a secret, and can ask the provider to fetch.
- Telemetry and debug logs, which send or write what the agent saw.
- Those for retries, memory, updates and the terminal, which ccr sets or a chain has no use for.
"""

import re

_MODELS = r"""
    ANTHROPIC_(\w+_)?MODEL(_OPTION)?(_NAME|_DESCRIPTION|_SUPPORTED_CAPABILITIES)?
    CLAUDE_CODE_SUBAGENT_MODEL(_FORCE)? CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP
"""
_WHAT_THE_PROVIDER_TAKES = r"""
    ANTHROPIC_BETAS CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_ATTRIBUTION_HEADER
    CLAUDE_CODE_DISABLE_(1M_CONTEXT|FAST_MODE|NONSTREAMING_FALLBACK|STRUCTURED_OUTPUTS|ADVISOR_TOOL)
    CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING CLAUDE_CODE_DISABLE_UNKNOWN_MODEL_WINDOW_ENFORCEMENT
    DISABLE_PROMPT_CACHING(_[A-Z]+)? ENABLE_PROMPT_CACHING_1H(_BEDROCK)? FORCE_PROMPT_CACHING_5M
    CLAUDE_CODE_(SUBAGENT_)?PROMPT_CACHE_TTL
"""
_THINKING = r"""
    MAX_THINKING_TOKENS DISABLE_INTERLEAVED_THINKING CLAUDE_CODE_DISABLE_(ADAPTIVE_)?THINKING
    CLAUDE_CODE_EFFORT_LEVEL CLAUDE_CODE_ALWAYS_ENABLE_EFFORT
"""
_CONTEXT = r"""
    CLAUDE_CODE_(\w+_)?MAX_(OUTPUT|CONTEXT)_TOKENS CLAUDE_CODE_AUTO_COMPACT_WINDOW
    CLAUDE_AUTOCOMPACT_PCT_OVERRIDE DISABLE_(AUTO_)?COMPACT (BASH|TASK)_MAX_OUTPUT_LENGTH
    MAX_MCP_OUTPUT_TOKENS
    CLAUDE_CODE_SIMPLE_SYSTEM_PROMPT CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS SLASH_COMMAND_TOOL_CHAR_BUDGET
"""
_TIME = r"""
    (API|BASH_DEFAULT|BASH_MAX|CLAUDE_(BYTE_)?STREAM_(IDLE|FIRST_BYTE))_TIMEOUT_MS API_FORCE_IDLE_TIMEOUT
    CLAUDE_ENABLE_(BYTE|STREAM)_WATCHDOG MCP_(TOOL_)?TIMEOUT CLAUDE_CODE_GLOB_TIMEOUT_SECONDS
    CLAUDE_CODE_MAX_(TOOL_USE_CONCURRENCY|CONCURRENT_SUBAGENTS)
"""
_PASSED = re.compile("|".join((_MODELS + _WHAT_THE_PROVIDER_TAKES + _THINKING + _CONTEXT + _TIME).split()))


def reaches_agent(name: str) -> bool:
    return bool(_PASSED.fullmatch(name))

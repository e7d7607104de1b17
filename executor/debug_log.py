"""`CCR_DEBUG=1`: prints each call to git and to the engine, and the gateway's errors, on stderr.

Those parts log to `ccr.git`, `ccr.engine` and `ccr.gateway` through the standard `logging` module.
"""

import os


def is_debugging() -> bool:
    return os.environ.get("CCR_DEBUG", "") not in ("", "0")


def start_debug_log() -> None:
    import logging  # Only a user who asks for the log waits for these imports.

    from executor.escaping import plain
    from executor.scrubber import diagnostic_scrubber

    scrub = diagnostic_scrubber()

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return plain(scrub(super().format(record))).replace("\n", "\n    ")

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter("debug %(asctime)s.%(msecs)03d %(name)s: %(message)s", "%H:%M:%S"))
    logger = logging.getLogger("ccr")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG)

"""Runs a command, and turns however it ends into one message and an exit status."""

import gc
import io
import os
import sys
import threading

import click

from executor.cli.root import root
from executor.cli.terminal import output
from executor.debug_log import is_debugging, start_debug_log
from executor.errors import EXPECTED_ERRORS, explain
from executor.escaping import plain


def run(args: list[str]) -> int:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, as some schedulers leave it
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output on Windows is cp1252 or GBK, which cannot hold all text.
            stream.reconfigure(errors="backslashreplace")
    # At the usual 700, a tenth of the start goes on searching new modules for garbage.
    gc.set_threshold(100_000)
    threading.excepthook = _report_crash_in_thread
    try:
        return _run_and_report(args)
    except BrokenPipeError:
        return 1
    finally:
        _flush()
        gc.freeze()  # or Python spends a tenth of a second collecting modules on its way out


def _run_and_report(args: list[str]) -> int:
    prints_json = "--json" in args and (
        args[0] in ("run", "chain", "batch")
        or (args[0] == "runs" and args[1] in ("resume", "continue", "wait"))
    )
    objects_before = output.json_objects_printed
    try:
        if is_debugging():
            start_debug_log()
        code = root.main(args, "ccr", standalone_mode=False, windows_expand_args=False)
        return code if isinstance(code, int) else 0
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        click.echo(plain(usage.getvalue()), err=True, nl=False)
        message, code = error.format_message(), error.exit_code
    except (*EXPECTED_ERRORS, KeyboardInterrupt, click.Abort) as error:
        message, code = explain(error) if isinstance(error, EXPECTED_ERRORS) else ("Interrupted.", 130)
        click.echo(f"ccr: {plain(message)}", err=True)
    except Exception as error:
        message, code = _report_crash(error), 1
        prints_json |= "--json" in args and args[0] == "runs"
    if prints_json and output.json_objects_printed == objects_before:
        from executor.cli.views.summary import print_refusal

        print_refusal(args[0], message, code)
    return int(code)


def _report_crash(error: BaseException) -> str:
    from executor.crash_log import report_crash

    message = report_crash(error)
    click.echo(f"ccr: {plain(message)}", err=True)
    return message


def _report_crash_in_thread(crash: threading.ExceptHookArgs) -> None:
    if crash.exc_value and not isinstance(crash.exc_value, SystemExit):
        _report_crash(crash.exc_value)


def _flush() -> None:
    """Flush the output now. At exit, Python would print an error if the reader of a pipe has left."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

"""The process that owns rpy2.

It must not import NumPy, which would load the system's C++ library before the newer one that R may need.
"""

import os
import shutil
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

_POLL_SECONDS = 0.2


def _exit_with_parent(parent: int, directory: str) -> None:
    """Kill this process group when the parent exits, even if the parent was killed while R was busy."""
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    shutil.rmtree(directory, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


class _Option(str):
    """rpy2 encodes R's options as ASCII, which a script's path and arguments need not be."""

    def encode(self, *_: Any, **__: Any) -> bytes:
        return os.fsencode(str(self))


def _start_r(options: tuple[str, ...]) -> None:
    from rpy2 import rinterface
    from rpy2.rinterface_lib import embedded, openrlib

    default_options = ("R", "--no-echo", "--no-save", "--no-restore", "--no-readline")
    embedded.set_initoptions(tuple(map(_Option, (*default_options, *options))))
    # R's own console, quit() and stack check behave as under Rscript; rpy2's replacements do not.
    rinterface.initr(interactive=False, _want_setcallbacks=False, _c_stack_limit=0)
    openrlib.rlib.R_Consolefile = openrlib.ffi.cast("FILE *", sys.stderr)


def _run_file(streams: list[int]) -> None:
    """Enter R's read-eval-print loop, which exits the process at the end of its file."""
    from rpy2.rinterface_lib import openrlib

    for descriptor, stream in enumerate(streams):
        os.dup2(stream, descriptor)
        os.close(stream)
    # The console's stream was a copy of the old descriptor.
    with open(2, "w", closefd=False) as stderr:
        openrlib.rlib.R_Consolefile = openrlib.ffi.cast("FILE *", stderr)
        openrlib.rlib.run_Rmainloop()


def _serve_requests(channel: Connection, options: tuple[str, ...]) -> None:
    _start_r(options)
    from rpy2 import rinterface

    from cvbridge.bridge import sexp

    def serve_until_callback_result() -> Any:
        while True:
            kind, body = channel.recv()
            if kind == "callback result":
                return sexp.to_sexp(body)
            if kind == "run file":
                _run_file(body)
            channel.send(("reply", sexp.to_tree(scope["handle_request"](sexp.to_sexp(body)))))

    def call_parent(arguments: Any) -> Any:
        channel.send(("callback", sexp.to_tree(arguments)))
        # The parent's callback may itself call R.
        return serve_until_callback_result()

    scope = sexp.load_r_files("wire.R", "serve.R")
    # The R function is valid only while Python keeps a reference to it.
    r_callback = rinterface.rternalize(call_parent)
    scope["call_parent"] = r_callback
    # A script keeps the locale and the plotting device that Rscript would give it.
    scope["configure_for_script" if options else "configure_for_calls"]()
    channel.send(("reply", None))
    serve_until_callback_result()


def serve(descriptor: int, parent: int, directory: str) -> None:
    os.set_inheritable(descriptor, False)
    watcher = threading.Thread(target=_exit_with_parent, args=(parent, directory), daemon=True)
    watcher.start()
    channel = Connection(descriptor)
    try:
        _serve_requests(channel, channel.recv()[1])
    except EOFError, ConnectionError:
        watcher.join()

"""Errors, output, threads and termination of an R session."""

import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from cvbridge import InputError
from cvbridge.bridge import RFailure, RSession, RStopped

TIMEOUT_SECONDS = 60
# Opening a named pipe tells the test, with no guess at timing, that R is in the middle of the call.
BUSY_LOOP_CODE = """function(pipe) {
    child <- system("sleep 600 >/dev/null & echo $!", intern = TRUE)
    cat(Sys.getpid(), child, file = pipe)
    repeat NULL
}"""


@pytest.fixture
def private_session(r):
    """A session that a test may terminate."""
    with RSession(timeout=TIMEOUT_SECONDS) as session:
        yield session


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def wait_for_exit(pids):
    def is_running(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    running_pids = list(map(int, pids))
    assert running_pids
    for _ in range(TIMEOUT_SECONDS * 10):
        if not (running_pids := list(filter(is_running, running_pids))):
            break
        with contextlib.suppress(psutil.Error):
            psutil.Process(running_pids[0]).wait(0.1)
    return running_pids


def test_named_arguments_and_functions_by_name(r):
    assert r.call("base::paste", "a", "b", sep="-") == "a-b"
    assert r.call("function(code, ...) code", code=2) == 2


def test_r_error_preserves_message_and_session(r):
    pid = r.call("Sys.getpid")
    with pytest.raises(RFailure, match="R failed: no such é") as exception_info:
        r.call("function(x) { cat('before'); warning('careful'); stop('no such ', x) }", "é")
    assert exception_info.value.console == ("before", "", ("careful",))
    assert r.call("Sys.getpid") == pid


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("function( 1", "unexpected"),
        ("1 + 1", "must give a function"),
        ("function() { f <- function() f(); f() }", "stack usage|nested too deeply"),
        ("function() { old <- options(warn = 2); on.exit(options(old)); warning('strict') }", "strict"),
    ],
)
def test_parse_and_runtime_errors_preserve_session(r, code, message):
    with pytest.raises(RFailure, match=message) as exception_info:
        r.call(code)
    assert not isinstance(exception_info.value, RStopped)


def test_output_is_captured_for_each_call(r, capfd):
    reply = r.run(
        """function() {
            cat(strrep("x", 1e6)); system("echo shell"); message("note"); warning("one"); warning("two"); 7
        }"""
    )
    assert reply.value == 7
    assert reply.console == ("x" * 10**6 + "shell\n", "note\n", ("one", "two"))
    assert r.run("function() cat(rawToChar(as.raw(255)))").console == ("\ufffd", "", ())
    assert capfd.readouterr() == ("", "")


def test_concurrent_calls_return_matching_replies(r):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda i: r.run("function(i) { cat(i); i }", i), range(100)))
    assert [(reply.value, reply.console.stdout) for reply in replies] == [(i, str(i)) for i in range(100)]


def test_invalid_timeout_is_rejected():
    with pytest.raises(InputError, match="timeout must be a positive"):
        RSession(timeout=0)


def test_quit_and_crash_raise_and_r_restarts(private_session):
    with pytest.raises(RStopped, match="quit with status 3") as exception_info:
        private_session.call("function() { kept <<- 1; cat('bye'); quit(status = 3) }")
    assert (exception_info.value.status, exception_info.value.console.stdout) == (3, "bye")
    assert private_session.call("exists", "kept") is False
    child = private_session.call("function() parallel::mcparallel(Sys.sleep(600))$pid")
    with pytest.raises(RStopped, match="crashed"):
        private_session.call("function() tools::pskill(Sys.getpid(), tools::SIGKILL)")
    assert wait_for_exit([child]) == []


def test_timeout_terminates_r_and_removes_temporary_files(private_session):
    pid, directory = private_session.call("function() list(Sys.getpid(), tempdir())")
    private_session.timeout = 0.2
    with pytest.raises(RStopped, match=r"stopped after 0\.2 seconds") as exception_info:
        private_session.call("function() repeat NULL")
    assert exception_info.value.status is None
    assert wait_for_exit([pid]) == []
    assert not Path(directory).parent.exists()


def test_close_interrupts_another_threads_call(private_session, pipe):
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(private_session.call, BUSY_LOOP_CODE, pipe)
        pids = pipe.read_text().split()
        private_session.close()
        with pytest.raises(RStopped, match="closed during the call"):
            call.result()
    assert wait_for_exit(pids) == []


@pytest.mark.live
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_r_worker_exits_with_parent_process(pipe, signal_number):
    program = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from cvbridge.bridge import RSession; RSession().call(*sys.argv[1:])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, BUSY_LOOP_CODE, pipe], stderr=subprocess.DEVNULL
    ) as python:
        pids = pipe.read_text().split()
        python.send_signal(signal_number)
    assert wait_for_exit(pids) == []


@pytest.mark.live
def test_forked_process_starts_separate_worker():
    program = """
import os, sys
from cvbridge.bridge import get_shared_session
r = get_shared_session()
first = r.call("Sys.getpid")
if not os.fork():
    sys.exit(r.call("Sys.getpid") == first)
print(os.wait()[1], r.call("Sys.getpid") == first, "rpy2" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0 True False\n"


@pytest.mark.live
@pytest.mark.parametrize(
    ("variables", "order"), [({}, "aAéZ"), ({"LC_ALL": "xx_XX.UTF-8"}, "aAéZ"), ({"LC_COLLATE": "C"}, "AZaé")]
)
def test_collation_defaults_to_utf8_locale(monkeypatch, variables, order):
    for name in ("LANG", "LC_ALL", "LC_CTYPE", "LC_COLLATE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with RSession() as session:
        assert session.call("function(x) levels(factor(x))", list("ZéAa")) == list(order)
        assert session.run("cat", "é").console.stdout == "é"


@pytest.mark.live
def test_r_libs_is_respected(monkeypatch, tmp_path):
    monkeypatch.setenv("R_LIBS", str(tmp_path))
    with RSession() as session:
        assert Path(session.call("function() .libPaths()[1]")) == tmp_path.resolve()


@pytest.mark.daag
def test_daag_runs_with_plotting_enabled(r):
    assert r.call("function() nrow(DAAG::cv.lm(mtcars, mpg ~ wt, printit = FALSE))") == 32


def test_callback_can_reenter_r(r):
    def multiply_in_r(x, y):
        return r.call("function(x, y) x * y", x, y) + 1

    assert (
        r.call_with_callback(multiply_in_r, "function(x) call_python(x, 2) + call_python(x, 10)", 3).value
        == 7 + 31
    )

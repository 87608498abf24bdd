"""`audit(emit=...)`: compact output, and failures that lose nothing."""

import errno
import os

import pytest

import cvbridge as cb

pytestmark = pytest.mark.live
LOOP = """set.seed(1)
for (i in 1:{count}) {{
  train <- sample(32, 24)
  fit <- lm(mpg ~ poly(hp, 1 + i %% 2) + factor(am), mtcars[train, ])
  error <- mean((mtcars$mpg - predict(fit, mtcars))[-train]^2)
}}
"""


@pytest.fixture
def script(tmp_path):
    return tmp_path / "loop.R"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_size_of_port_does_not_grow_with_iterations(script, tmp_path, run_emitted_tests):
    script.write_text(LOOP.format(count=30))
    report = cb.audit(script, emit=tmp_path / "port")
    assert (report.ok, len(report.calls)) == (True, 60)
    assert run_emitted_tests(report) == {"test_lm_line_4": "passed", "test_predict_line_5": "passed"}
    assert sum(len(path.read_text().splitlines()) for path in report.emitted[:2]) < 130
    assert len(read_files(report.emitted[2])) <= 5


def test_full_disk_keeps_previous_port_and_report(script, tmp_path, monkeypatch):
    script.write_text(LOOP.format(count=1))
    cb.audit(script, emit=tmp_path / "port")
    previous, write_count, fsync = read_files(tmp_path / "port"), 0, os.fsync

    def fail_fourth_write(descriptor):
        nonlocal write_count
        write_count += 1
        if write_count == 4:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_fourth_write)
    script.write_text(LOOP.format(count=2))
    report = cb.audit(script, emit=tmp_path / "port", overwrite=True)
    assert read_files(tmp_path / "port") == previous
    assert (report.exit_status, report.emitted) == (2, ())
    assert "4 calls: 4 in agreement.\nNo port was written" in repr(report)
    assert "No space left" in report.emit_failure

"""The memory check respects the limits of control groups."""

import psutil
import pytest

import cvbridge as cb
from cvbridge.core import memory

LIMIT = "100000000\n"


@pytest.fixture
def create_cgroups(monkeypatch, tmp_path):
    def create_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    return create_files


@pytest.mark.parametrize(
    "files",
    [
        {"membership": "0::/\n", "memory.max": LIMIT},
        {"membership": "0::/job/step\n", "job/memory.max": LIMIT, "job/step/memory.max": "max\n"},
        {"membership": "5:cpu:/\n4:memory:/docker/abc\n0::/\n", "memory/memory.limit_in_bytes": LIMIT},
    ],
    ids=["v2 container", "v2 ancestor", "v1 container"],
)
def test_input_above_cgroup_limit_is_rejected(create_cgroups, files):
    create_cgroups(files)
    with pytest.raises(cb.LimitError, match=r"has 0\.1 GB"):
        cb.RRandom(1).runif(4_200_000)
    assert len(cb.RRandom(1).runif(4_100_000)) == 4_100_000


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"membership": "0::/\n", "memory.max": "max\n"},
        {"membership": "4:memory:/\n", "memory/memory.limit_in_bytes": "9223372036854771712\n"},
    ],
)
def test_machine_memory_applies_without_cgroup_limit(create_cgroups, files):
    create_cgroups(files)
    assert memory.get_memory_limit() == psutil.virtual_memory().total

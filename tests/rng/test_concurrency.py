"""The global stream in worker processes and threads."""

import json
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cvbridge as cb

POOL_SCRIPT = """
import json, multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
import cvbridge as cb

cb.set_seed(1) if sys.argv[2] == "seeded" else cb.runif(1)
MODULE_DRAW = cb.runif(1)[0]

def draw_in_worker(barrier):
    barrier.wait()
    unseeded = cb.runif(1)[0]
    cb.set_seed(1)
    return unseeded, cb.runif(1)[0], MODULE_DRAW

def store_barrier(barrier):
    global BARRIER
    BARRIER = barrier

def run_task(_):
    return draw_in_worker(BARRIER)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    with ProcessPoolExecutor(2, context, store_barrier, (context.Barrier(2),)) as pool:
        print(json.dumps([list(pool.map(run_task, range(2))), cb.runif(1)[0]]))
"""
# set.seed(1); runif(2)
FIRST_UNIFORM, SECOND_UNIFORM = 0.26550866314209998, 0.37212389963679016


@pytest.mark.parametrize(
    ("start_method", "seeding"),
    [("fork", "unseeded"), ("forkserver", "unseeded"), ("fork", "seeded"), ("spawn", "seeded")],
)
def test_worker_processes_draw_distinct_numbers(tmp_path, start_method, seeding):
    if start_method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"This platform has no {start_method}.")
    script = tmp_path / "pool.py"
    script.write_text(POOL_SCRIPT)
    process = subprocess.run(
        [sys.executable, script, start_method, seeding], capture_output=True, text=True, check=True
    )
    worker_draws, parent_draw = json.loads(process.stdout)
    unseeded_draws, seeded_draws, module_draws = zip(*worker_draws, strict=True)
    assert len({*unseeded_draws, parent_draw}) == 3
    assert seeded_draws == (FIRST_UNIFORM, FIRST_UNIFORM)
    assert ("rng=RRandom(task_seed)" in process.stderr) == (seeding == "seeded")
    if seeding == "seeded":
        assert module_draws == (FIRST_UNIFORM, FIRST_UNIFORM)
        assert parent_draw == SECOND_UNIFORM


def test_pickled_function_does_not_copy_global_state():
    pickled = pickle.dumps(cb.runif)
    cb.set_seed(1, "Rejection")
    assert [pickle.loads(pickled)(1)[0] for _ in range(2)] == [FIRST_UNIFORM, SECOND_UNIFORM]


def test_lock_makes_state_and_draw_atomic():
    rng = cb.RRandom(1)

    def draw_with_state(_):
        with rng.lock:
            return rng.random_seed, rng.sample(3000)

    with ThreadPoolExecutor(4) as pool:
        for random_seed, permutation in pool.map(draw_with_state, range(100)):
            np.testing.assert_array_equal(cb.RRandom.from_random_seed(random_seed).sample(3000), permutation)


@pytest.mark.parametrize("threads", [["own", "other"], ["other", "own"], ["own", "other", "own"], ["other"]])
def test_failure_does_not_rewind_draws_of_another_thread(threads):
    rng = cb.RRandom(1)

    def draw_and_fail():
        with ThreadPoolExecutor(1) as pool, rng.restore_on_error():
            for thread in threads:
                if thread == "own":
                    rng.runif(1)
                else:
                    pool.submit(rng.runif, 1).result()
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        draw_and_fail()
    assert rng.runif(1)[0] == cb.RRandom(1).runif(len(threads) + 1)[-1]


def test_failure_rewinds_when_another_thread_drew_only_earlier():
    rng = cb.RRandom(1)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(rng.runif, 1).result()
    with pytest.raises(cb.InputError), rng.restore_on_error():
        rng.runif(-len(rng.runif(5)))
    assert rng.runif(1)[0] == SECOND_UNIFORM

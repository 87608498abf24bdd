"""Every stored frame can be read back exactly, whichever table it shares."""

import io

import numpy as np
import pandas as pd

from cvbridge.auditing.data_store import DataStore


def test_frames_round_trip_through_few_tables():
    random, store = np.random.default_rng(1), DataStore()
    labels = random.choice(["a", "b"], 30)
    full = pd.DataFrame({"x": random.normal(size=30), "n": np.arange(30) % 3, "g": pd.Categorical(labels)})
    full.loc[3, "x"] = np.nan
    frames = [full[["x"]], full, full.assign(g=pd.Categorical(labels, ["b", "a"])), full.assign(x=-full.x)]
    frames += [full.iloc[random.integers(30, size=size)] for size in (0, 1, 20, 30) * 5]
    selections = list(map(store.add_frame, frames))
    files = {name: io.BytesIO(content) for name, content in store.serialize_files()}
    arrays = np.load(files["arrays.npz"])
    for expected, (table, columns, rows) in zip(frames, selections, strict=True):
        actual = pd.read_parquet(files[f"{table}.parquet"])[columns]
        actual = actual if rows is None else actual.iloc[arrays[rows]]
        pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected.reset_index(drop=True))
    assert len(files) == 4

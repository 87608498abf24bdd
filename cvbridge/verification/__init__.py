"""`verify`: have live R compute a result again, from the data, the formula and the stream."""

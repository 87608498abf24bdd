import numba

from cvbridge.core.compilation import compile_with_cache


def test_function_compiles_where_no_cache_directory_is_writable(monkeypatch):
    def add_one(value):
        return value + 1

    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    compiled = compile_with_cache(add_one)
    assert compiled(1) == 2
    assert compiled.signatures

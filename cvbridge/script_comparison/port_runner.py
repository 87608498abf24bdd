"""The child process that runs the Python port and compares its variables.

Usage: python -m cvbridge.script_comparison.port_runner PORT REQUEST_FILE RESULT_FILE

The comparison runs here because the port's objects need not be picklable.
"""

import pickle
import sys
import traceback
import types
from pathlib import Path


def run_port(port: str, module: types.ModuleType) -> str | None:
    """Run `port` in `module` as `python PORT` would. Return the cause of a failure."""
    module.__file__ = str(Path(port).absolute())
    sys.modules["__main__"], sys.argv = module, [port]
    sys.path.insert(0, str(Path(port).resolve().parent))
    try:
        # Unlike runpy, this keeps the variables of a script that raises.
        exec(compile(Path(port).read_bytes(), module.__file__, "exec"), vars(module))
    except SystemExit as error:
        if error.code not in (None, 0):
            return f"{port} called sys.exit({error.code!r})."
    except Exception as error:
        traceback.print_exception(error.with_traceback(error.__traceback__ and error.__traceback__.tb_next))
        return f"{port} raised {traceback.format_exception_only(error)[-1].strip()}"
    return None


def main(port: str, request_path: str, result_path: str) -> None:
    module = types.ModuleType("__main__")
    search_path = list(sys.path)
    failure = run_port(port, module)
    # Importing after the port lets it configure NumPy and rpy2 first. Its files must not shadow any module.
    sys.path[:] = search_path
    from cvbridge.script_comparison.variables import compare_namespace

    comparison = compare_namespace(vars(module), pickle.loads(Path(request_path).read_bytes()))
    Path(result_path).write_bytes(pickle.dumps((comparison, failure)))


if __name__ == "__main__":
    main(*sys.argv[1:])

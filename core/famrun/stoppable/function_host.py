"""The script that runs one function for `stoppable.call`.

The pickled function comes on standard input. The arguments are the descriptor of a file for the
answer, and the folders to import from.
"""

import os
import pickle
import sys
import types


def _answer() -> tuple[bytes, str]:
    """The pickled pair of a result and an exception, and the traceback if there is one."""
    import cloudpickle  # Only now is the caller's import path in place.

    try:
        function, args = pickle.load(sys.stdin.buffer)
        value = function(*args)
        if isinstance(value, types.CoroutineType):
            import asyncio

            value = asyncio.run(value)
        raised, trace = None, ""
    except BaseException as error:
        import traceback

        value, raised, trace = None, error, traceback.format_exc().rstrip()
    try:
        return cloudpickle.dumps((value, raised)), trace
    except Exception as error:
        lost = pickle.PicklingError(f"The function ran, but its answer cannot be sent: {error}")
        return pickle.dumps((None, lost)), trace


def main() -> None:
    descriptor = int(sys.argv[1])
    sys.path[:] = sys.argv[2:]
    del sys.argv[1:]
    os.set_inheritable(descriptor, False)
    host = os.getpid()
    answer = pickle.dumps(_answer())
    if os.getpid() == host:  # A copy that the function forked comes back here too.
        with os.fdopen(descriptor, "wb") as file:
            file.write(len(answer).to_bytes(8))
            file.write(answer)


if __name__ == "__main__":
    main()

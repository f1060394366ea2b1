"""Small jobs for worker processes, which import this module and so should find little in it."""

import os
import signal
import time
from multiprocessing.connection import Connection


def divide(by, number, threads, advance):
    print("noise on stdout", flush=True)
    return number // by, threads, os.getpid()


def die(unless, value, threads, advance):
    """Die, unless the file is there. If its folder is, leave it for the next try."""
    if not unless.exists():
        if unless.parent.exists():
            unless.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return value


def thread_pools(value, threads, advance):
    import numpy  # noqa: F401
    import polars
    from threadpoolctl import threadpool_info

    return {polars.thread_pool_size(), *(pool["num_threads"] for pool in threadpool_info())}


def writable(arrays, threads, advance):
    return [array.flags.writeable for array in arrays]


def linger(folder, threads, advance):
    (folder / str(os.getpid())).touch()
    time.sleep(600)


def note_process(name, notes, threads, advance):
    with notes.open("a") as stream:
        print(name, os.getpid(), file=stream)


def long_answer(size, threads, advance):
    """Its process dies on any message that a pipe would not take whole."""
    send_bytes = Connection.send_bytes

    def send_or_die(connection, message):
        return send_bytes(connection, message) if len(message) < 500 else os._exit(1)

    Connection.send_bytes = send_or_die
    return bytes(size)

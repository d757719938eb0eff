"""A known call tree, which times its own parts. Usage: call_tree.py SECONDS [fork]

Prints "ready", and at its end the CPU seconds of each part as JSON.
"""
import asyncio
import json
import os
import sys
import threading
import time
import zlib

DATA = os.urandom(1 << 16)
spent = dict.fromkeys(["loop", "generate", "sort", "await_rows", "in_thread", "compress"], 0.0)


class Reader:
    def parse_row(self, count):
        total = 0
        for value in range(count):
            total += value * value  # The hot line.
        return total


def loop():
    Reader().parse_row(400000)


def rows(count):
    for _ in range(count):
        yield Reader().parse_row(500)


def generate():
    sum(rows(500))


def größe(value):
    return Reader().parse_row(100)


def sort():
    sorted(range(1500), key=größe)


async def fetch():
    await asyncio.sleep(0)
    return Reader().parse_row(100000)


def await_rows():
    asyncio.run(fetch())


def compress():
    for _ in range(8):
        zlib.compress(DATA)


def in_thread():
    Reader().parse_row(300000)


def timed(part):
    began = time.thread_time()
    part()
    spent[part.__name__] += time.thread_time() - began


def main():
    print("ready", flush=True)
    if sys.argv[2:] and os.fork():
        os.wait()
        return
    while sum(spent.values()) < float(sys.argv[1]):
        for part in loop, generate, sort, await_rows, compress:
            timed(part)
        thread = threading.Thread(target=timed, args=[in_thread])
        thread.start()
        thread.join()
    print(json.dumps(spent))


main()

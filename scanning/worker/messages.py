"""The messages between the parent and the worker: a line of JSON, then an optional binary payload.

Unlike a pickle, a reply cannot run code in the parent.
"""

import json
from typing import IO, Any

type Message = dict[str, Any]


def write_message(stream: IO[bytes], message: Message) -> None:
    """Write `message`, whose values are JSON except for the bytes of an optional "payload"."""
    payload = message.get("payload", b"")
    stream.writelines([json.dumps(message | {"payload": len(payload)}).encode(), b"\n", payload])
    stream.flush()


def read_message(stream: IO[bytes]) -> Message:
    """Return the next message. Raise `EOFError` if the other process has exited."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    message: Message = json.loads(line)
    payload = stream.read(message["payload"])
    if len(payload) < message["payload"]:
        raise EOFError
    return message | {"payload": payload}

"""The worker: answers requests until its standard input closes, as it does when the parent dies.

Its arguments are the limits on processor seconds, on bytes of memory and on elapsed seconds.
"""

import faulthandler
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import IO, cast

import cv2

from exports.pdf.page_layout import PageLayout
from scanning.child_processes import ResourceWatchdog
from scanning.decoding.documents import ScanDocument, open_document
from scanning.errors import PageDecodeError, ScanFileError
from scanning.pages import DecodedPage, finish_page, identify_page
from scanning.worker.messages import Message, read_message, write_message


class _RequestHandler:
    """Holds the open document, and the page between its "identify" and "finish" requests."""

    _document: ScanDocument
    _page: DecodedPage

    def handle_request(self, request: Message) -> Message:
        match request["action"]:
            case "open":
                self._document = open_document(Path(request["path"]))
                return {"page_count": self._document.page_count}
            case "identify":
                self._page = identify_page(request["index"], self._document.decode_page(request["index"]))
                return {"code": self._page.code and self._page.code.content}
            case "finish":
                layout = PageLayout.model_validate_json(request["payload"]) if request["payload"] else None
                page = finish_page(self._page, layout)
                fields = page._asdict() | {"reading": page.reading.model_dump_json()}
                return {"payload": fields.pop("image"), "page": fields}
            case _:
                self._document.close()
                del self._document
                return {}


def _detach_stream(descriptor: int, mode: str) -> IO[bytes]:
    """Move a standard stream to a new descriptor, where no library can read it or print to it."""
    stream = os.fdopen(os.dup(descriptor), mode)
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    return cast(IO[bytes], stream)


def _receive_requests(stream: IO[bytes], requests: SimpleQueue[Message]) -> None:
    try:
        while True:
            requests.put(read_message(stream))
    finally:
        os._exit(0)


def _serve_requests(max_cpu_seconds: float, max_memory_bytes: float, timeout_seconds: float) -> None:
    cv2.setNumThreads(1)
    requests: SimpleQueue[Message] = SimpleQueue()
    threading.Thread(target=_receive_requests, args=[_detach_stream(0, "rb"), requests], daemon=True).start()
    replies, handler = _detach_stream(1, "wb"), _RequestHandler()
    # The limits start after the imports, so that exceeding one is always the error of a file.
    write_message(replies, {})
    watchdog = ResourceWatchdog(max_cpu_seconds, max_memory_bytes)
    watchdog.reset_cpu_time()
    watchdog.start()
    while True:
        request = requests.get()
        watchdog.reset_cpu_time()
        # This timer needs no GIL, so it also ends a decoder that holds it.
        faulthandler.dump_traceback_later(timeout_seconds, exit=True)
        try:
            reply = handler.handle_request(request)
        except PageDecodeError as error:
            reply = {"page_error": str(error)}
        except ScanFileError as error:
            reply = {"file_error": str(error)}
        faulthandler.cancel_dump_traceback_later()
        write_message(replies, reply)


if __name__ == "__main__":
    try:
        _serve_requests(*map(float, sys.argv[1:]))
    except Exception as error:
        # Finalising the interpreter would wait for the thread that reads the requests.
        sys.excepthook(type(error), error, error.__traceback__)
        os._exit(1)

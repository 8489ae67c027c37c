"""A scripted SMTP server on the loopback interface."""

import email
import email.policy
import socketserver
import threading
from collections import defaultdict, deque
from contextlib import suppress

# Actions that a script can give in place of a reply.
DISCONNECT = "disconnect"
NO_REPLY = "no reply"
DEFAULT_REPLIES = {
    "CONNECT": "220 test ESMTP",
    "EHLO": "250-test\r\n250 AUTH PLAIN",
    "AUTH": "235 2.7.0 Authenticated",
    "DATA": "354 Send the message",
    "QUIT": "221 Bye",
}


class SmtpServer(socketserver.ThreadingTCPServer):
    """Accepts everything that is not scripted. A stage is an SMTP verb, `CONNECT` or `BODY`."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), SmtpHandler)
        self.port = self.server_address[1]
        self.scripts = defaultdict(deque)
        self.messages = []
        self.connection_count = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def add_replies(self, stage, *replies, recipient=None):
        """Script the next replies at `stage`. Each is a string, a callable, or None for the default."""
        self.scripts[stage, recipient].extend(replies)

    def get_reply(self, stage, recipient):
        script = self.scripts[stage, recipient] or self.scripts[stage, None]
        reply = script.popleft() if script else None
        return (reply() if callable(reply) else reply) or DEFAULT_REPLIES.get(stage, "250 OK")

    def get_recipients(self):
        return [recipient for recipient, _ in self.messages]

    def get_urls(self, recipient):
        bodies = [message.get_content() for address, message in self.messages if address == recipient]
        return [word for body in bodies for word in body.split() if word.startswith("http")]


class SmtpHandler(socketserver.StreamRequestHandler):
    recipient = None

    def handle(self):
        self.server.connection_count += 1
        with suppress(ConnectionError):
            self.send_reply(self.server.get_reply("CONNECT", None))
            for line in self.rfile:
                verb = line[:4].decode().upper()
                if verb == "RCPT":
                    self.recipient = line.decode().partition("<")[2].partition(">")[0]
                reply = self.server.get_reply(verb, self.recipient)
                self.send_reply(reply)
                if reply.startswith("354"):
                    self.receive_body()

    def receive_body(self):
        lines = []
        while (line := self.rfile.readline()) != b".\r\n":
            if not line:
                raise ConnectionAbortedError
            lines.append(line.removeprefix(b"."))
        reply = self.server.get_reply("BODY", self.recipient)
        if not reply.startswith(("4", "5")):
            message = email.message_from_bytes(b"".join(lines), policy=email.policy.default)
            self.server.messages.append((self.recipient, message))
        self.send_reply(reply)

    def send_reply(self, reply):
        if reply == NO_REPLY:
            self.rfile.read()
        elif reply != DISCONNECT:
            self.wfile.write(f"{reply}\r\n".encode())
        if reply in (DISCONNECT, NO_REPLY) or reply.startswith(("421", "221")):
            raise ConnectionAbortedError


def configure_mailer(settings, port):
    """Point the site at the server on `port`."""
    options = {"host": "127.0.0.1", "port": port, "username": "site", "password": "secret", "timeout": 1}
    backend = "django.core.mail.backends.smtp.EmailBackend"
    settings.MAILERS = {"default": {"BACKEND": backend, "OPTIONS": options}}
    settings.EMAIL_CONFIGURED = True

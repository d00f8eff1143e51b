"""A mail server for tests. smtp.go describes it."""

import asyncio
import email
import email.policy
import itertools
import json
import logging
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

settings = json.loads(sys.argv[1])
connections = itertools.count(1)
met = set()


def first_time(key):
    new = key not in met
    met.add(key)
    return new


def authenticate(server, session, envelope, mechanism, given):
    right = (given.login.decode(), given.password.decode()) == (settings["User"], settings["Password"])
    return AuthResult(success=right, handled=False)


def part(message, kind):
    body = message.get_body((kind,))
    return body.get_content().replace("\r\n", "\n") if body else ""


class Handler:
    async def handle_MAIL(self, server, session, envelope, address, options):
        if address.startswith("refused"):
            return "550 5.7.1 This sender is not verified"
        envelope.mail_from = address
        envelope.mail_options.extend(options)
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("refused"):
            return f"550 5.1.1 <{address}>: no such user"
        if address.startswith("relayed"):
            return f"554 5.7.1 <{address}>: Relay access denied"
        if address.startswith("greylisted") and first_time(address):
            return "451 4.7.1 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        to = envelope.rcpt_tos[0]
        if to.startswith("spam"):
            return "554 5.6.0 This message is refused"
        raw = envelope.original_content.decode()
        message = email.message_from_string(raw, policy=email.policy.default)
        record = {
            "From": envelope.mail_from,
            "To": envelope.rcpt_tos,
            "Headers": {name.lower(): str(value) for name, value in message.items()},
            "Text": part(message, "plain"),
            "HTML": part(message, "html"),
            "Raw": raw,
            "Encrypted": server.transport.get_extra_info("ssl_object") is not None,
            "LoggedIn": bool(session.authenticated),
            "Connection": server.number,
        }
        with open("mail.jsonl", "a") as file:
            file.write(json.dumps(record) + "\n")
        if to.startswith("unanswered") and first_time(to):
            await asyncio.Event().wait()
        return "250 OK"


async def main():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("cert.pem", "key.pem")
    starttls = settings["Security"] == "starttls"

    def connect():
        server = SMTP(
            Handler(),
            hostname="localhost",
            enable_SMTPUTF8=True,
            tls_context=context if starttls else None,
            require_starttls=starttls,
            authenticator=authenticate,
            auth_required=bool(settings["Password"]),
            auth_require_tls=starttls,
            auth_exclude_mechanism=settings["Without"],
        )
        server.number = next(connections)
        return server

    implicit = context if settings["Security"] == "tls" else None
    server = await asyncio.get_running_loop().create_server(connect, "127.0.0.1", settings["Port"], ssl=implicit)
    await server.serve_forever()


logging.disable(logging.WARNING)
asyncio.run(main())

"""One authenticated link to every member in reach, over libp2p's TCP, Noise and yamux.

Everything runs on the caller's asyncio loop. Messages to one peer arrive in order; those in
flight when a link ends are lost, so resend what matters on `connected`.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Protocol

from nacl.signing import SigningKey

from langedu.errors import InvalidError, TooLargeError, UnavailableError
from langedu.ledger.members import Member
from langedu.network import hello
from langedu.network.endpoints import split_endpoint
from langedu.network.errors import LinkLostError, RefusedError
from langedu.network.link import MAX_MESSAGE_BYTES, Link, frame, read_message
from langedu.network.quiet_log import QuietLog

__all__ = ["MAX_MESSAGE_BYTES", "Listener", "Transport"]

CONNECT_SECONDS = 5.0
HANDSHAKE_SECONDS = 10.0
MAX_HANDSHAKES = 64
FIRST_REDIAL_SECONDS = 0.05
MAX_REDIAL_SECONDS = 2.0
READ_AHEAD_BYTES = 256 * 1024

logger = logging.getLogger(__name__)


class Listener(Protocol):
    """Called on the loop, in order per peer, and never from inside a call to the transport."""

    def connected(self, member: int) -> None: ...
    def disconnected(self, member: int) -> None: ...
    def received(self, member: int, message: bytes) -> None: ...


class Transport:
    def __init__(self, key: SigningKey, genesis: bytes, listen: str, listener: Listener) -> None:
        """`listen` is `host:port`, or empty to dial out only."""
        self.refusals: dict[int, str] = {}
        """Why the last link with each member was refused, until one is made."""
        self._key = key
        self._public_key = bytes(key.verify_key)
        self._genesis = genesis
        self._listen = listen
        self._listener = listener
        self._run = secrets.token_bytes(hello.RUN_BYTES)
        self._log = QuietLog(logger)
        self._running = False
        self._server: asyncio.Server | None = None
        self._members: dict[bytes, Member] = {}
        self._links: dict[int, Link] = {}
        self._diallers: dict[tuple[bytes, str], asyncio.Task[None]] = {}
        self._handshakes: list[asyncio.StreamWriter] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        if self._listen:
            host, port = split_endpoint(self._listen)
            try:
                self._server = await asyncio.start_server(
                    self._accept, host, port, limit=READ_AHEAD_BYTES
                )
            except OSError as error:
                raise UnavailableError(
                    f"cannot listen for peers on {self._listen} ({error.strerror}); "
                    "stop the program that uses it, or choose another address"
                ) from error
        self._running = True
        self._update_diallers()

    async def stop(self) -> None:
        self._running = False
        if self._server is not None:
            self._server.close()
        self._update_diallers()
        for writer in self._handshakes:
            writer.transport.abort()
        for link in self._links.values():
            link.close("this node is stopping")
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for member in list(self._links):
            self._retire(member)

    def set_members(self, members: Iterable[Member]) -> None:
        before = self._members
        self._members = {m.signing_key: m for m in members if m.signing_key != self._public_key}
        for key, member in before.items():
            if key not in self._members or self._members[key].id != member.id:
                self.refusals.pop(member.id, None)
                self.drop(member.id, "its key is no longer a member's")
        self._update_diallers()

    def send(self, member: int, message: bytes) -> None:
        """Queue a message, which leaves once the caller yields. Ignored when not connected."""
        if len(message) > MAX_MESSAGE_BYTES:
            raise TooLargeError(f"a message may hold {MAX_MESSAGE_BYTES} bytes at most")
        if member in self._links:
            self._links[member].send(message)

    def backlog(self, member: int) -> int:
        return self._links[member].backlog if member in self._links else 0

    def drop(self, member: int, reason: str) -> None:
        """End the link: nothing more is delivered from it. Either side may dial again."""
        if member in self._links:
            self._links[member].close(reason)

    def _spawn(self, job: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _update_diallers(self) -> None:
        wanted = {
            (key, member.endpoint): member
            for key, member in self._members.items()
            if self._running and member.endpoint
        }
        for target in self._diallers.keys() - wanted.keys():
            self._diallers.pop(target).cancel()
        for target in wanted.keys() - self._diallers.keys():
            self._diallers[target] = self._spawn(self._keep_dialling(wanted[target]))

    async def _keep_dialling(self, member: Member) -> None:
        delay = FIRST_REDIAL_SECONDS
        while True:
            if member.id not in self._links:
                await self._dial(member)
            if member.id in self._links:
                since = asyncio.get_running_loop().time()
                await self._links[member.id].wait_closed()
                # A link that ends at once, again and again, is backed off like a failed dial.
                if asyncio.get_running_loop().time() - since > MAX_REDIAL_SECONDS:
                    delay = FIRST_REDIAL_SECONDS
            await asyncio.sleep(delay)
            delay = min(2 * delay, MAX_REDIAL_SECONDS)

    async def _dial(self, member: Member) -> None:
        try:
            host, port = split_endpoint(member.endpoint)
            async with asyncio.timeout(CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(host, port, limit=READ_AHEAD_BYTES)
        except InvalidError as error:
            self._refused(member, member.endpoint, str(error))
        except OSError as error:
            line = f"cannot reach member {member.id} at {member.endpoint}: {error!r}"
            self._log.write(logging.INFO, (member.id, "unreachable"), line)
        else:
            await self._shake_hands(reader, writer, member)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not self._running:
            writer.transport.abort()
            return
        if len(self._handshakes) >= MAX_HANDSHAKES:
            # The oldest goes, so that idle connections cannot keep a member out.
            self._handshakes.pop(0).transport.abort()
            self._refused(None, "the oldest connection", "too many handshakes are unfinished")
        self._handshakes.append(writer)
        task = self._spawn(self._shake_hands(reader, writer, None))
        task.add_done_callback(lambda _: self._forget_handshake(writer))

    def _forget_handshake(self, writer: asyncio.StreamWriter) -> None:
        if writer in self._handshakes:
            self._handshakes.remove(writer)

    async def _shake_hands(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, dialled: Member | None
    ) -> None:
        # libp2p takes most of a second to import, which a node without peers never pays.
        from langedu.network.tcp import TcpConnection
        from langedu.network.upgrade import upgrade

        address = (writer.get_extra_info("peername") or ("an unknown address",))[0]
        tcp = TcpConnection(reader, writer, is_initiator=dialled is not None)
        member, admitted = dialled, False
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                key, stream = await upgrade(tcp, self._key)
                if dialled is not None and key != dialled.signing_key:
                    raise RefusedError("a node with another key answers at its endpoint")
                member = self._members.get(key)
                ours = hello.hello_to_member(self._genesis, self._run)
                await stream.write(frame(ours if member else hello.hello_to_stranger()))
                theirs = await read_message(stream, hello.MAX_HELLO_BYTES)
                if member is None:
                    raise RefusedError("it is not a member")
                link = Link(stream, hello.check_hello(theirs, self._genesis).run)
                tcp.trust()
                if not self._chooses_link_with(member):
                    await read_message(stream, limit=0)
            admitted = self._admit(member, link)
        except RefusedError as error:
            self._refused(member, address, str(error))
        except TimeoutError:
            self._refused(member, address, "its handshake took too long")
        except (LinkLostError, OSError) as error:
            logger.debug("a handshake with %s ended: %s", address, error)
        finally:
            if not admitted:
                tcp.abort()

    def _chooses_link_with(self, member: Member) -> bool:
        """When both dial at once, the lower key picks one link, by sending an empty message."""
        return self._public_key < member.signing_key

    def _admit(self, member: Member, link: Link) -> bool:
        current = self._members.get(member.signing_key)
        if current is None or current.id != member.id:
            return False
        old = self._links.get(member.id)
        if self._chooses_link_with(member):
            if old is not None and old.closed_because is None and old.peer_run == link.peer_run:
                return False
            link.send(b"")
        if old is not None:
            old.close("it made a new link")
            self._retire(member.id)
        self._links[member.id] = link
        self.refusals.pop(member.id, None)
        self._log.write(logging.INFO, (member.id, "linked"), f"linked with member {member.id}")
        self._spawn(self._serve(member.id, link))
        self._tell(self._listener.connected, member.id, link)
        return True

    async def _serve(self, member: int, link: Link) -> None:
        await link.run(partial(self._tell, self._listener.received, member, link))
        if self._links.get(member) is link:
            self._retire(member)

    def _retire(self, member: int) -> None:
        link = self._links.pop(member)
        reason = link.closed_because
        if self._running:
            self._log.write(logging.WARNING, (member, reason), f"lost member {member}: {reason}")
        self._tell(self._listener.disconnected, member, link)

    def _tell(self, event: Callable[..., None], member: int, link: Link, *message: bytes) -> None:
        """A fault in the listener costs one link, which is dialled again."""
        try:
            event(member, *message)
        except Exception:
            logger.exception("failed to handle an event from member %d", member)
            link.close("this node failed to handle it")

    def _refused(self, member: Member | None, address: str, reason: str) -> None:
        who = address
        if member is not None:
            self.refusals[member.id] = reason
            who = f"member {member.id} at {address}"
        self._log.write(logging.WARNING, (member, reason), f"no link with {who}: {reason}")

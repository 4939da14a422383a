"""Turns a TCP connection into a libp2p stream: Noise, then yamux, then our protocol.

libp2p's host runs only on trio, which would cost a second thread and a wait for the interpreter
lock on every message. Its identities, Noise and negotiation need no particular loop.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from libp2p.crypto.ed25519 import Ed25519PrivateKey
from libp2p.crypto.keys import KeyType
from libp2p.crypto.pb.crypto_pb2 import PublicKey
from libp2p.crypto.x25519 import X25519PrivateKey
from libp2p.custom_types import TProtocol
from libp2p.io.abc import ReadWriteCloser
from libp2p.peer.id import ID
from libp2p.protocol_muxer.exceptions import ProtocolNotSupportedError
from libp2p.protocol_muxer.multiselect import PROTOCOL_NOT_FOUND_MSG
from libp2p.protocol_muxer.multiselect_client import MultiselectClient
from libp2p.protocol_muxer.multiselect_communicator import MultiselectCommunicator
from libp2p.security.noise.patterns import PatternXX
from libp2p.security.noise.transport import PROTOCOL_ID as NOISE
from libp2p.stream_muxer.yamux.yamux import PROTOCOL_ID as YAMUX
from nacl.signing import SigningKey

from langedu.errors import LangEduError
from langedu.network.errors import LinkLostError, RefusedError
from langedu.network.tcp import TcpConnection
from langedu.network.yamux import YamuxStream

PROTOCOL = "/langedu/link"
IDENTITY_MULTIHASH_PREFIX_BYTES = 2

# libp2p logs every bad handshake, with the stranger's own text; we log them at a bounded rate.
logging.getLogger("libp2p").setLevel(logging.CRITICAL)


async def upgrade(tcp: TcpConnection, key: SigningKey) -> tuple[bytes, YamuxStream]:
    """The ed25519 key that the peer proved to hold, and a stream to it."""
    identity = Ed25519PrivateKey(key)
    noise = PatternXX(ID.from_pubkey(identity.get_public_key()), identity, X25519PrivateKey.new())
    with _blaming_the_peer():
        await _agree(tcp, NOISE, tcp.is_initiator)
        if tcp.is_initiator:
            session = await noise.handshake_outbound(tcp, None)
        else:
            session = await noise.handshake_inbound(tcp)
        peer_key = _signing_key(session.get_remote_peer())
        await _agree(session, YAMUX, tcp.is_initiator)
        stream = YamuxStream(tcp, session)
        await stream.open()
        await _agree(stream, PROTOCOL, tcp.is_initiator)
    return peer_key, stream


async def _agree(channel: ReadWriteCloser, protocol: str, is_initiator: bool) -> None:
    """multistream-select with a single choice. libp2p's own entry points set trio timeouts."""
    refusal = RefusedError(f"it does not speak {protocol}")
    talk, client = MultiselectCommunicator(channel), MultiselectClient()
    await client.handshake(talk)
    if is_initiator:
        try:
            await client.try_select(talk, TProtocol(protocol))
        except ProtocolNotSupportedError:
            raise refusal from None
        return
    offer = await talk.read()
    try:
        while offer != protocol:
            await talk.write(PROTOCOL_NOT_FOUND_MSG)
            offer = await talk.read()
    except (LinkLostError, OSError):
        raise refusal from None
    await talk.write(protocol)


def _signing_key(peer: ID) -> bytes:
    """A peer id holds an ed25519 key whole, behind the two bytes of an identity multihash."""
    multihash = peer.to_bytes()
    if multihash[0] == 0:
        key = PublicKey.FromString(multihash[IDENTITY_MULTIHASH_PREFIX_BYTES:])
        if key.key_type == KeyType.Ed25519.value:
            return key.data
    raise RefusedError("its identity is not an ed25519 key")


@contextmanager
def _blaming_the_peer() -> Iterator[None]:
    """A bad handshake fails in libp2p, noise, protobuf or cryptography, with no common base."""
    try:
        yield
    except (LangEduError, OSError):
        raise
    except Exception as error:
        raise RefusedError(f"its handshake is not valid ({type(error).__name__})") from error

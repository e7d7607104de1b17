"""The host's end of the relay, against a peer that the test plays."""

import random
import socket
import threading
from contextlib import ExitStack, suppress

import pytest

from containers.errors import SandboxError
from containers.relay import host
from containers.relay.tunnel import (
    ANSWER,
    CHUNK,
    CREDIT,
    DATA,
    END,
    HEADER,
    OPEN,
    STOP,
    WINDOW,
    Connection,
    Tunnel,
)
from tests.helpers.support import wait_until

pytestmark = pytest.mark.posix


class Peer:
    def __init__(self, stack):
        self.stack = stack
        self.socket, near = self.pair()
        self.frames = stack.enter_context(self.socket.makefile("rb"))
        self.link = host.RelayLink(Tunnel(near.makefile("rb").read, near.sendall), lambda: hang_up(near))
        self.gateway_ends = []
        stack.callback(hang_up, near)

    def pair(self):
        return [self.stack.enter_context(end) for end in socket.socketpair()]

    def connect(self):
        ours, theirs = self.pair()
        self.gateway_ends.append(ours)
        return theirs

    def segment(self):
        def answer():
            while (frame := self.receive())[0] in (END, STOP):
                pass
            self.turn = frame[1]
            self.send(ANSWER, self.turn, 1234)

        threading.Thread(target=answer).start()
        return self.link.route_to(self.connect)

    def send(self, kind, key, number=0, data=b""):
        with suppress(OSError):
            self.socket.sendall(HEADER.pack(kind, key, number) + data)

    def receive(self):
        return HEADER.unpack(self.frames.read(HEADER.size))


def hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def peer():
    with ExitStack() as stack:
        yield Peer(stack)


def test_a_stalled_connection_holds_up_no_other_and_loses_nothing(peer):
    data = random.Random(1).randbytes(8 * WINDOW)
    with peer.segment():
        far = Tunnel(peer.frames.read, peer.socket.sendall)
        threading.Thread(target=lambda: list(far.receive()), daemon=True).start()
        clients = []
        for key in range(2):
            client, accepted = peer.pair()
            connection = Connection(far, key, accepted)
            far.send(OPEN, key, peer.turn)
            threading.Thread(target=connection.run, daemon=True).start()
            clients.append(client)
        wait_until(lambda: len(peer.gateway_ends) == 2)
        slow, quick = peer.gateway_ends
        threading.Thread(target=lambda: (slow.sendall(data), slow.close())).start()
        clients[1].sendall(b"ping")
        clients[1].shutdown(socket.SHUT_WR)
        assert quick.makefile("rb").read() == b"ping"
        quick.sendall(b"pong")
        assert clients[1].recv(4) == b"pong"
        assert clients[0].makefile("rb").read() == data


@pytest.mark.parametrize(
    "frames",
    [
        [(99, 0, 0)],
        [(DATA, 0, 2**32 - 1)],
        [(CREDIT, 0, 1)],
        [(OPEN, 0, 1)],
        [(DATA, 0, CHUNK, bytes(CHUNK))] * 100,
    ],
    ids=["unknown kind", "huge frame", "unearned credit", "opened twice", "flood"],
)
def test_a_relay_that_breaks_the_protocol_is_cut_off(peer, frames):
    with peer.segment():
        peer.send(OPEN, 0, peer.turn)
        for frame in frames:
            peer.send(*frame)
        wait_until(lambda: peer.link.failure)
        with pytest.raises(SandboxError, match="sent garbage"):
            peer.link.wait_until_only_process(0)


def test_the_number_of_connections_is_capped(peer):
    with peer.segment():
        for key in range(host.MAX_CONNECTIONS + 1):
            peer.send(OPEN, key, peer.turn)
        assert peer.receive() == (STOP, host.MAX_CONNECTIONS, 0)
        assert len(peer.gateway_ends) == host.MAX_CONNECTIONS


def test_a_connection_from_one_segment_never_reaches_the_next_ones_gateway(peer):
    with peer.segment():
        earlier = peer.turn
        peer.send(OPEN, 0, earlier)
        [kept] = wait_until(lambda: peer.gateway_ends)
    assert kept.recv(1) == b""
    with peer.segment():
        peer.send(OPEN, 1, earlier)
        while peer.receive() != (STOP, 1, 0):
            pass
    assert peer.gateway_ends == [kept]


def test_a_silent_relay_is_given_up(peer, monkeypatch):
    monkeypatch.setattr(host, "_PATIENCE", 0.05)
    with pytest.raises(SandboxError, match="stopped answering"):
        peer.link.wait_until_only_process(0)

import pytest


@pytest.fixture
async def start():
    """Starts peers that know each other, or only `members`, and stops them afterwards."""
    started = []

    async def start_peers(*peers, members=None):
        for peer in peers:
            started.append(peer)
            await peer.transport.start()
        for peer in peers:
            peer.transport.set_members([p.member for p in peers] if members is None else members)
        return peers

    yield start_peers
    for peer in started:
        await peer.transport.stop()

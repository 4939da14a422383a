from tests.evm.chain import Chain


def test_the_genesis_state_is_the_one_that_existing_networks_have():
    """The chain spec's hash does not cover the system contracts, so a change would fork quietly."""
    expected = "9f303856815897edcf6724effba33ce6a2a90a0941b6678d3375de14a7a933a4"
    assert Chain().root.hex() == expected

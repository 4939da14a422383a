from tests.evm.chain import Chain


def test_the_genesis_state_is_the_one_that_existing_networks_have():
    """The chain spec's hash does not cover the system contracts, so a change would fork quietly."""
    expected = "7c9add189d9b21e0be1d39f89a144c69c634d16c2fc7f05198d6b5af6474c8ab"
    assert Chain().root.hex() == expected

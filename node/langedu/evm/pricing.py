"""Where py-evm's time is out of all proportion to Ethereum's gas."""

from typing import Any

from eth.vm.forks.prague.computation import PragueComputation

_FAST_PRECOMPILES = (1, 2, 3, 4)
_PRECOMPILES: Any = {
    address: precompile
    for address, precompile in PragueComputation.get_precompiles().items()
    if int.from_bytes(address) in _FAST_PRECOMPILES
}


class PricedComputation(PragueComputation):
    _precompiles = _PRECOMPILES

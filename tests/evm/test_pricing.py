import pytest
from eth.vm.forks.prague.opcodes import PRAGUE_OPCODES
from hypothesis import given, settings
from hypothesis import strategies as st

from langedu.evm.machine import RevertedError
from tests.evm.chain import PARENT, Chain, creation_code


def run(code, gas=200_000):
    chain = Chain()
    return chain.mine(chain.sign(PARENT, chain.deploy(creation_code(code)), gas=gas))[0]


def gas_of(code):
    return run(bytes.fromhex(code)).gas_used - 21_000


@pytest.mark.parametrize("number", range(5, 18))
def test_a_slow_precompile_fails(number):
    with pytest.raises(RevertedError, match="precompiles 1 to 4"):
        Chain().call(number.to_bytes(20), bytes(192))


@pytest.mark.parametrize(("pushes", "valid"), [(13_000, True), (13_001, False)])
def test_a_jump_past_a_long_run_of_pushes_is_judged(pushes, valid):
    jump = b"\x61" + (4 + pushes).to_bytes(2) + b"\x56"
    assert run(jump + b"\x60" * pushes + b"\x5b").status == valid


@pytest.mark.parametrize(("opcode", "value"), [("f1", "5f"), ("f2", "5f"), ("f4", ""), ("fa", "")])
def test_a_call_pays_for_itself_its_arguments_and_the_code(opcode, value):
    def call(size, to):
        # Memory is grown first, and the callee is given no gas.
        return gas_of(f"6110005150 5f5f 61{size:04x} 5f {value} 61{to:04x} 5f {opcode}")

    assert 4_600 < call(0, 0xFF) < 5_200
    assert call(4_000, 0xFF) - call(0, 0xFF) == 1_000
    chain = Chain()
    code = chain.machine.code(chain.root, (0x1ED2).to_bytes(20))
    assert call(0, 0x1ED2) - call(0, 0xFF) == len(code) // 4


def test_the_first_write_to_a_contract_costs_more():
    assert gas_of("5f5f55") == 4 + 2_200 + 10_000
    assert gas_of("5f5f55 5f5f55") - gas_of("5f5f55") == 4 + 100


def test_endless_recursion_ends_within_pythons_stack():
    assert run(bytes.fromhex("5f5f5f5f5f305af1"), gas=None).status


WORDS = st.sampled_from([0, 1, 2, 3, 32, 0x1ED0, 0x1ED2, 2**16, 2**64, 2**255, 2**256 - 1])
STEPS = st.tuples(st.lists(WORDS, min_size=7, max_size=7), st.sampled_from(sorted(PRAGUE_OPCODES)))


@pytest.mark.filterwarnings("ignore:SELFDESTRUCT")
@settings(max_examples=300)
@given(st.lists(STEPS, max_size=4))
def test_any_code_ends_in_a_receipt(steps):
    code = b"".join(
        b"".join(b"\x7f" + word.to_bytes(32) for word in words) + bytes([opcode])
        for words, opcode in steps
    )
    chain = Chain()
    (receipt,) = chain.mine(chain.sign(PARENT, None, code, gas=300_000))
    assert 53_000 <= receipt.gas_used <= 300_000

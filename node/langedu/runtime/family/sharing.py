"""What a guardian decides about who else may read."""

from langedu.evm.abi import Call
from langedu.runtime.family.claims import KEY_WAIT_SECONDS, attach_own_folders
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.transacting import transact, until_outbox_is_final


async def decide(guardian: Guardian, learner: bytes, decision: Call) -> None:
    """Have the chain accept the decision, and return when any new reader has the keys."""
    node = guardian.node
    if isinstance(guardian, Household):
        await attach_own_folders(guardian, learner)
    await transact(node, guardian.keys.account, decision)

    def share_keys() -> None:
        for folder in node.store.folders.of_learner(learner):
            node.chain.recorder.share_keys(folder, guardian.keyring)

    # The node does this by itself for its household, but it holds no guest's key.
    await node.writer.commit(share_keys)
    await until_outbox_is_final(node, KEY_WAIT_SECONDS)

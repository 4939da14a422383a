"""What `langedu-devnet env` prints."""

from langedu_devnet.network import NodeInfo


def environment(node: NodeInfo) -> dict[str, str]:
    return node.client().environment()

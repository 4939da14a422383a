"""`python -m langedu.cli` is `langedu-node`, for starting a node with a known interpreter."""

from langedu.cli.node import main

main()

"""Run the consensus simulator over many seeds, and stop at the first that fails.

python benchmarks/simulate.py --seeds 10000
python benchmarks/simulate.py --first 417 --seeds 1
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.consensus.chaos import simulate


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    arguments = parser.parse_args()
    blocks = late_blocks = 0
    for done, seed in enumerate(range(arguments.first, arguments.first + arguments.seeds), 1):
        try:
            network = simulate(seed)
        except Exception:
            print(f"seed {seed} fails; replay it with --first {seed} --seeds 1", file=sys.stderr)
            raise
        chain = max((node.chain for node in network.nodes), key=len)
        blocks += len(chain)
        late_blocks += sum(certificate.round > 0 for _, certificate in chain)
        if done % 500 == 0 or done == arguments.seeds:
            print(
                f"{done} seeds passed: {blocks} blocks, {late_blocks} of them after round 0, "
                f"{time.process_time():.0f} s of CPU",
                flush=True,
            )


if __name__ == "__main__":
    main()

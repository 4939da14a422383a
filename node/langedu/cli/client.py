"""`langedu`: the commands that talk to a node."""

from langedu.cli import blocks, family, importing, learning, proofs, transfer
from langedu.cli.console import group, run

app = group(
    "Use a LangEdu node. Every command reads LANGEDU_URL, LANGEDU_USERNAME and LANGEDU_PASSWORD.",
    "langedu import marks.csv && langedu recommend L17",
)
for _module in (importing, transfer, learning, family, proofs, blocks):
    app.add_typer(_module.app)


def main() -> None:
    run(app)

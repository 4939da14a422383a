"""What a guardian is told of the chain's events."""

from langedu.evm.consent import Notice, NoticeKind
from langedu.ledger.encoding import decode
from langedu.runtime.family.guardians import Guardian

_NO_LIMIT = -1


def notices_to(guardian: Guardian) -> list[tuple[int, Notice]]:
    """Heights and notices, newest first. A former guardian hears nothing past their removal."""
    account = guardian.card.account
    stored = guardian.node.store.contracts.notices_for(account, _NO_LIMIT)
    notices = [(height, decode(encoded, Notice)) for height, encoded in stored]
    left_at: dict[bytes, int] = {}
    for height, notice in reversed(notices):
        if notice.guardian == account and notice.kind is NoticeKind.GUARDIAN_REMOVED:
            left_at[notice.learner] = height
        elif notice.guardian == account:
            left_at.pop(notice.learner, None)
    return [(h, notice) for h, notice in notices if h <= left_at.get(notice.learner, h)]

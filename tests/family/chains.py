"""Members' chains and databases in one process, with blocks handed from one to the next."""

import json

from langedu.evm import consent
from langedu.evm.machine import Moment
from langedu.evm.transactions import Transaction, account_of, sign_transaction
from langedu.ledger.encoding import sha256
from langedu.ledger.signing import Signer
from langedu.ledger.submissions import Submission
from langedu.ledger.votes import Certificate, Vote, VoteKind
from langedu.records.parsing import parse_statement
from langedu.records.statements import Agent, Version
from langedu.runtime.chain import Chain
from langedu.store.store import ReadingKeys, Store
from tests.evm.chain import CHAIN_ID, FOUNDERS, PARENT, START, spec_of
from tests.harness import statement

INVITATION = sha256(b"an invitation")


class Chains:
    """Only the first `running` members have a chain. The first proposes, and the rest check."""

    def __init__(self, folder, people=FOUNDERS, running=3):
        self.spec, self.people, self.now, self._folder = spec_of(people), people, START, folder
        self.signers = [
            Signer(self.spec.genesis, n, p.keys.signing) for n, p in enumerate(people, 1)
        ]
        self.chains = [self.open(member) for member in range(1, running + 1)]

    def open(self, member):
        keys = self.people[member - 1].keys
        reading = ReadingKeys(member, sha256(keys.secret), (bytes(keys.encryption),))
        return Chain(self.spec, Store(self._folder / f"{member}.db", reading))

    def record(self, chain, learner, count):
        """Return the learner's folder."""
        texts = (json.dumps(statement(learner)).encode() for _ in range(count))
        parsed = [parse_statement(text, Version.V2) for text in texts]
        drafts = chain.store.drafter.draft(parsed, Agent(mbox="mailto:a@b.org"), Version.V2, 9_999)
        with chain.store.db.transaction():
            chain.recorder.record(drafts, self.now * 10**6)
        return chain.store.learners.folder_for(drafts[0].profile.learners).name

    def claiming(self, folder, learner, guardian=PARENT):
        signature = consent.sign_claim(INVITATION, CHAIN_ID, folder, learner, guardian.guardian)
        recorder = self.people[int.from_bytes(folder[:4]) - 1]
        return (
            (recorder, consent.invite(folder, account_of(INVITATION), 2 * START)),
            (guardian, consent.claim(folder, learner, guardian.encryption_key, signature)),
        )

    def block(self, *calls):
        """Make final each (person, call), and what the outboxes hold. Return the outline."""
        first, *others = self.chains
        moment = Moment(first.head.height + 1, self.now * 1000 + first.head.height)
        nonces, transactions = {}, []
        for person, call in calls:
            nonce = nonces.get(person) or first.machine.nonce(first.head.state_root, person.account)
            raw = sign_transaction(person.keys.account, CHAIN_ID, nonce, *call, 2_000_000)
            transactions.append(Transaction.decode(raw, CHAIN_ID))
            nonces[person] = nonce + 1
        execution = first.machine.execute(first.head.state_root, moment, transactions)
        assert all(receipt.status for receipt in execution.receipts)
        batches = [
            batch
            for chain, signer in zip(self.chains, self.signers, strict=False)
            if (batch := chain.store.outbox.sign_next_batch(signer, 2**21))
        ]
        submissions = [Submission.sign(self.signers[0], each.raw) for each in transactions]
        made = first.make(moment, batches, submissions, execution)
        outline, precommit = made.outline, (VoteKind.PRECOMMIT, moment.height, 0, made.outline.hash)
        certificate = Certificate.of(0, [Vote.sign(each, *precommit) for each in self.signers])
        first.apply(made, certificate)
        for chain in others:
            chain.apply(chain.check_proposed(outline, batches), certificate)
        return outline

"""The members, and the validators' votes on them."""

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.evm import membership
from langedu.evm.abi import Call
from langedu.evm.membership import Action
from langedu.ledger.spec import Founder
from langedu.network.endpoints import split_endpoint
from langedu.records.times import datetime_of
from langedu.runtime.diagnosis import outlook
from langedu.runtime.node import Node
from langedu.runtime.transacting import Final, transact
from langedu.sdk import models
from langedu.sdk.operations import Operations

handlers = Handlers()


@handlers.of(Operations.members)
async def members(caller: Caller) -> models.Members:
    node, roster = caller.node, caller.node.chain.roster
    connected = node.peers.connected | {node.member}
    proposals = membership.proposals(node.chain.view())
    return models.Members(
        [
            models.Member(
                m.id,
                m.name,
                m.role,
                m.validator,
                m.endpoint,
                f"0x{m.account.hex()}",
                m.id in connected,
            )
            for m in roster.members.values()
        ],
        [_describe(node, each) for each in proposals if each.status is membership.Status.OPEN],
        outlook(len(roster.validators)),
    )


@handlers.of(Operations.propose_admission)
async def propose_admission(caller: Caller, member: Founder) -> models.Proposal:
    return await _propose(caller.node, membership.propose_admit(member.member(0)))


@handlers.of(Operations.propose_removal)
async def propose_removal(caller: Caller, member: str) -> models.Proposal:
    subject = caller.node.chain.roster.named(member)
    return await _propose(caller.node, membership.propose_remove(subject.id))


@handlers.of(Operations.propose_validator)
async def propose_validator(caller: Caller, member: str, validator: bool) -> models.Proposal:
    subject = caller.node.chain.roster.named(member)
    return await _propose(caller.node, membership.propose_validator(subject.id, validator))


@handlers.of(Operations.propose_keys)
async def propose_keys(caller: Caller, member: Founder) -> models.Proposal:
    new = member.member(caller.node.chain.roster.named(member.name).id)
    call = membership.propose_keys(new.id, new.signing_key, new.encryption_key, new.account)
    return await _propose(caller.node, call)


@handlers.of(Operations.vote)
async def vote(caller: Caller, proposal: int) -> models.Proposal:
    await _send(caller.node, membership.vote(proposal))
    return _look_up(caller.node, proposal)


@handlers.of(Operations.cancel_proposal)
async def cancel_proposal(caller: Caller, proposal: int) -> models.Proposal:
    await _send(caller.node, membership.cancel(proposal))
    return _look_up(caller.node, proposal)


@handlers.of(Operations.set_endpoint)
async def set_endpoint(caller: Caller, endpoint: str) -> models.Done:
    if endpoint:
        split_endpoint(endpoint)
    await _send(caller.node, membership.set_endpoint(endpoint))
    return models.Done(
        f"members now dial {endpoint}" if endpoint else "members now wait to be dialled"
    )


async def _send(node: Node, call: Call) -> Final:
    return await transact(node, node.keys.node_keys.account, call)


async def _propose(node: Node, call: Call) -> models.Proposal:
    (proposal,) = membership.proposed([(await _send(node, call)).receipt])
    return _look_up(node, proposal)


def _look_up(node: Node, proposal: int) -> models.Proposal:
    return _describe(node, membership.proposal(node.chain.view(), proposal))


def _describe(node: Node, proposal: membership.Proposal) -> models.Proposal:
    names, subject = node.chain.members.names, proposal.subject
    name, key = names.get(subject.id), subject.signing_key.hex()
    summary = {
        Action.ADMIT: f"admit {subject.name} ({subject.role}, key {key}) as a "
        + ("validator" if subject.validator else "member that does not vote"),
        Action.REMOVE: f"remove {name}",
        Action.SET_VALIDATOR: f"have {name} {'start' if subject.validator else 'stop'} voting",
        Action.REPLACE_KEYS: f"replace the key of {name} with {key}",
        Action.SET_ENDPOINT: f"dial {name} at {subject.endpoint}",
    }[proposal.action]
    validators = set(node.chain.roster.validators.ids)
    changes_votes = proposal.action in (Action.ADMIT, Action.REMOVE, Action.SET_VALIDATOR)
    if proposal.status is membership.Status.OPEN and changes_votes:
        (validators.add if subject.validator else validators.discard)(subject.id)
    return models.Proposal(
        id=proposal.id,
        summary=summary,
        status=proposal.status,
        proposer=names[proposal.proposer],
        approvals=[names[member] for member in proposal.approvals],
        needed=proposal.needed,
        expires=datetime_of(proposal.expiry * 1_000_000),
        outlook=outlook(max(len(validators), 1)),
    )

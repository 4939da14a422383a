// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {EnumerableSet} from "@openzeppelin/contracts/utils/structs/EnumerableSet.sol";

import {Member, MemberRegistry} from "./MemberRegistry.sol";
import {Syntax} from "./Syntax.sol";

/// @title Who may connect, record and vote
/// @notice Any member proposes a change. It takes effect with the vote that brings its approvals
/// to more than two thirds of the validators of that moment.
contract Membership is MemberRegistry {
    using EnumerableSet for EnumerableSet.UintSet;

    /// @notice What a proposal does, and so which fields of its subject count.
    enum Action {
        Admit, // all but `id` and `removed`
        Remove, // `id`
        SetValidator, // `id`, `validator`
        ReplaceKeys, // `id`, `account`, `signingKey`, `encryptionKey`
        SetEndpoint // `id`, `endpoint`
    }

    enum Status {
        Unknown,
        Open,
        Enacted,
        Cancelled,
        Expired
    }

    struct Proposal {
        Action action;
        Status status;
        uint32 proposer;
        uint64 expiry;
        Member subject;
    }

    uint64 public constant PROPOSAL_LIFETIME = 14 days;

    /// @notice How many proposals were ever made. Their ids count from 1.
    uint64 public proposalCount;
    mapping(uint64 id => Proposal) private _proposals;
    mapping(uint64 id => mapping(uint32 validator => uint256 term)) private _votes;

    event Proposed(uint64 indexed proposal, uint32 indexed proposer);
    event Voted(uint64 indexed proposal, uint32 indexed validator);
    event Enacted(uint64 indexed proposal);
    event Cancelled(uint64 indexed proposal);

    /// @notice the network is already founded
    error AlreadyFounded();
    /// @notice only validators vote, and member `member` is not one
    error NotAValidator(uint32 member);
    /// @notice proposal `proposal` is not open: it is unknown, enacted, cancelled or expired
    error NotOpen(uint64 proposal);
    /// @notice only the member that made proposal `proposal` can cancel it
    error NotTheProposer(uint64 proposal);
    /// @notice the proposal sets a field that its action does not use
    error UnusedField();

    /// @notice Admits the founders. Genesis calls this, and after that nobody can.
    function found(Member[] calldata founders) external {
        require(memberCount == 0, AlreadyFounded());
        for (uint256 i; i < founders.length; ++i) {
            Member memory founder = founders[i];
            _admit(founder, _checkAdmission(founder));
        }
        require(_validators.length() != 0, LastValidator());
    }

    /// @notice Opens a proposal. A validator's proposal counts as its vote.
    function propose(Action action, Member memory subject) external returns (uint64 id) {
        uint32 proposer = requireMember(msg.sender);
        _check(action, subject);
        id = ++proposalCount;
        uint64 expiry = uint64(block.timestamp) + PROPOSAL_LIFETIME;
        _proposals[id] = Proposal(action, Status.Open, proposer, expiry, subject);
        emit Proposed(id, proposer);
        if (_members[proposer].validator) _vote(id, proposer);
    }

    /// @notice Approves a proposal. Voting again counts the approvals again, which enacts a
    /// proposal that has enough of them now that there are fewer validators.
    function vote(uint64 id) external {
        uint32 voter = requireMember(msg.sender);
        require(_members[voter].validator, NotAValidator(voter));
        require(_status(id) == Status.Open, NotOpen(id));
        _vote(id, voter);
    }

    function cancel(uint64 id) external {
        require(_status(id) == Status.Open, NotOpen(id));
        require(_proposals[id].proposer == requireMember(msg.sender), NotTheProposer(id));
        _proposals[id].status = Status.Cancelled;
        emit Cancelled(id);
    }

    /// @notice Changes the caller's own endpoint, with no vote.
    function setEndpoint(string calldata endpoint) external {
        uint32 id = requireMember(msg.sender);
        Syntax.checkEndpoint(endpoint);
        _members[id].endpoint = endpoint;
        emit MemberChanged(id);
    }

    /// @return proposal The proposal, with its status at this moment.
    /// @return approvals The current validators that have approved it with their current keys.
    /// @return needed How many approvals enact it.
    function proposalOf(uint64 id)
        external
        view
        returns (Proposal memory proposal, uint32[] memory approvals, uint256 needed)
    {
        proposal = _proposals[id];
        proposal.status = _status(id);
        return (proposal, _approvals(id), _quorum());
    }

    function _vote(uint64 id, uint32 voter) private {
        _votes[id][voter] = _term[voter];
        emit Voted(id, voter);
        if (_approvals(id).length < _quorum()) return;
        Proposal storage proposal = _proposals[id];
        proposal.status = Status.Enacted;
        _enact(proposal.action, proposal.subject);
        emit Enacted(id);
    }

    function _enact(Action action, Member memory subject) private {
        // Other proposals may have been enacted since this one was checked.
        if (action == Action.Admit) return _admit(subject, _checkAdmission(subject));
        _check(action, subject);
        if (action == Action.Remove) _remove(subject.id);
        else if (action == Action.SetValidator) _setValidator(subject.id, subject.validator);
        else if (action == Action.ReplaceKeys) _replaceKeys(subject.id, subject);
        else _members[subject.id].endpoint = subject.endpoint;
        emit MemberChanged(subject.id);
    }

    function _check(Action action, Member memory subject) private view {
        if (action == Action.Admit) {
            _checkAdmission(subject);
            return;
        }
        uint32 id = subject.id;
        require(isMember(id), UnknownMember(id));
        // Unchecked text would reach those who list proposals, and could mislead a voter.
        require(bytes(subject.name).length == 0, UnusedField());
        if (action == Action.SetEndpoint) return Syntax.checkEndpoint(subject.endpoint);
        require(bytes(subject.endpoint).length == 0, UnusedField());
        if (action == Action.ReplaceKeys) _checkKeys(id, subject);
        else if (action == Action.SetValidator) _checkSeatChange(id, subject.validator);
        else if (_members[id].validator) _checkSeatChange(id, false);
    }

    function _approvals(uint64 id) private view returns (uint32[] memory approvals) {
        uint256[] memory seats = _validators.values();
        approvals = new uint32[](seats.length);
        uint256 count;
        for (uint256 i; i < seats.length; ++i) {
            uint32 validator = uint32(seats[i]);
            if (_votes[id][validator] == _term[validator]) approvals[count++] = validator;
        }
        assembly ("memory-safe") {
            mstore(approvals, count)
        }
    }

    function _quorum() private view returns (uint256) {
        return _validators.length() * 2 / 3 + 1;
    }

    function _status(uint64 id) private view returns (Status status) {
        status = _proposals[id].status;
        if (status == Status.Open && _proposals[id].expiry <= block.timestamp) {
            return Status.Expired;
        }
    }
}

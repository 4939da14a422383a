// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Member, MemberRegistry} from "langedu/MemberRegistry.sol";
import {Membership} from "langedu/Membership.sol";
import {Syntax} from "langedu/Syntax.sol";

import {Network} from "./Network.sol";

contract MembershipTest is Network {
    Membership.Action private constant ADMIT = Membership.Action.Admit;
    Membership.Action private constant REMOVE = Membership.Action.Remove;
    Membership.Action private constant SET_VALIDATOR = Membership.Action.SetValidator;
    Membership.Action private constant REPLACE_KEYS = Membership.Action.ReplaceKeys;

    function setUp() public {
        genesis();
    }

    function testFuzz_ItTakesMoreThanTwoThirds(uint8 extra) public {
        uint32 size = 4 + extra % 9;
        for (uint32 n = 5; n <= size; ++n) {
            enact(ADMIT, candidate(n, true));
        }
        uint64 id = propose(1, ADMIT, candidate(99, false));
        for (uint32 votes = 1; votes * 3 <= size * 2; ++votes) {
            vm.assertEq(membership.memberCount(), size);
            vote(votes + 1, id);
        }
        vm.assertEq(membership.idOf(account(99)), size + 1);
    }

    function test_AVoteCountsOnce() public {
        uint64 id = propose(1, REMOVE, seat(4, false));
        vote(1, id);
        vote(2, id);
        vote(2, id);
        vm.assertTrue(isOpen(id));
    }

    function test_AnyMemberProposesAndOnlyValidatorsVote() public {
        enact(ADMIT, candidate(5, false));
        uint64 id = propose(5, SET_VALIDATOR, seat(5, true));
        (, uint32[] memory approvals,) = membership.proposalOf(id);
        vm.assertEq(approvals.length, 0);
        refused(5, Membership.NotAValidator.selector);
        membership.vote(id);
        refused(6, MemberRegistry.NotAMember.selector);
        membership.vote(id);
    }

    function test_VotesOfReplacedKeysAndFormerValidatorsAreVoid() public {
        uint64 id = propose(4, ADMIT, candidate(5, true));
        vote(3, id);
        enact(SET_VALIDATOR, seat(3, false));
        enact(SET_VALIDATOR, seat(3, true));
        enact(REPLACE_KEYS, keysOf(4, 44));
        refused(4, MemberRegistry.NotAMember.selector);
        membership.vote(id);
        vote(1, id);
        vote(2, id);
        vm.assertTrue(isOpen(id));
        vote(44, id);
        vm.assertTrue(membership.isMember(5));
    }

    function test_AProposalEndsWhenCancelledOrExpired() public {
        uint64 cancelled = propose(1, REMOVE, seat(4, false));
        uint64 expired = propose(1, REMOVE, seat(4, false));
        refused(4, Membership.NotTheProposer.selector);
        membership.cancel(cancelled);
        by(1);
        membership.cancel(cancelled);
        refused(2, Membership.NotOpen.selector);
        membership.vote(cancelled);
        vm.warp(block.timestamp + membership.PROPOSAL_LIFETIME());
        refused(2, Membership.NotOpen.selector);
        membership.vote(expired);
    }

    function test_AProposalIsCheckedAgainWhenEnacted() public {
        uint64 id = propose(1, ADMIT, candidate(5, false));
        vote(2, id);
        enact(ADMIT, candidate(5, false));
        refused(3, MemberRegistry.NameTaken.selector);
        membership.vote(id);
    }

    function test_TheLastValidatorStays() public {
        uint64 id = propose(1, REMOVE, seat(1, false));
        for (uint32 n = 4; n > 1; --n) {
            enact(REMOVE, seat(n, false));
        }
        refused(1, MemberRegistry.LastValidator.selector);
        membership.vote(id);
    }

    function test_NamesKeysAndAccountsAreNeverReused() public {
        enact(REMOVE, seat(4, false));
        Member[4] memory twins;
        for (uint256 i; i < twins.length; ++i) {
            twins[i] = candidate(5, false);
        }
        twins[0].name = "MEMBER4";
        twins[1].account = account(4);
        twins[2].signingKey = memberOf(4).signingKey;
        twins[3].encryptionKey = memberOf(1).encryptionKey;
        for (uint256 i; i < twins.length; ++i) {
            refused(
                1, i == 0 ? MemberRegistry.NameTaken.selector : MemberRegistry.KeyTaken.selector
            );
            membership.propose(ADMIT, twins[i]);
        }
        refused(1, MemberRegistry.KeyTaken.selector);
        membership.propose(REPLACE_KEYS, keysOf(1, 2));
    }

    function test_AProposalCarriesNoUncheckedText() public {
        Member memory subject = seat(4, false);
        subject.name = "member3";
        refused(1, Membership.UnusedField.selector);
        membership.propose(REMOVE, subject);
    }

    function test_AMemberSetsItsOwnEndpoint() public {
        by(2);
        membership.setEndpoint("school.example:30303");
        vm.assertEq(memberOf(2).endpoint, "school.example:30303");
        string[7] memory bad = ["host", ":1", "host:", "host:123456", "a/b:1", "a b:1", "12345"];
        for (uint256 i; i < bad.length; ++i) {
            refused(2, Syntax.BadEndpoint.selector);
            membership.setEndpoint(bad[i]);
        }
    }
}

/// @dev Makes proposals and casts votes at random. The fuzzer passes over what reverts.
contract Assembly is Network {
    function proposeAny(uint8 sender, uint8 action, uint8 subject, bool validator) external {
        Membership.Action chosen = Membership.Action(action % 5);
        Member memory member = chosen == Membership.Action.Admit
            ? candidate(subject % 16, validator)
            : keysOf(_anyId(subject), subject % 16);
        member.validator = validator;
        vm.prank(memberOf(_anyId(sender)).account);
        membership.propose(chosen, member);
    }

    function voteAll(uint8 proposal) external {
        uint64 id = membership.proposalCount() - proposal % 3;
        uint256[] memory validators = membership.validators();
        for (uint256 i; i < validators.length && isOpen(id); ++i) {
            vm.prank(memberOf(uint32(validators[i])).account);
            membership.vote(id);
        }
    }

    function _anyId(uint8 seed) private view returns (uint32) {
        return seed % membership.memberCount() + 1;
    }
}

contract MembershipInvariants is Network {
    address[] private _targets;

    function setUp() public {
        genesis();
        _targets.push(address(new Assembly()));
    }

    function targetContracts() external view returns (address[] memory) {
        return _targets;
    }

    function invariant_TheValidatorsAreCurrentMembersAndNeverNone() public view {
        Member[] memory all = membership.members(1, type(uint32).max);
        uint256 seats;
        for (uint256 i; i < all.length; ++i) {
            if (all[i].validator) ++seats;
            vm.assertTrue(!(all[i].validator && all[i].removed));
        }
        vm.assertTrue(seats != 0);
        vm.assertEq(membership.validators().length, seats);
    }

    function invariant_AnAccountSpeaksForOneCurrentMember() public view {
        Member[] memory all = membership.members(1, type(uint32).max);
        for (uint256 i; i < all.length; ++i) {
            vm.assertEq(membership.idOf(all[i].account), all[i].removed ? 0 : i + 1);
        }
    }
}

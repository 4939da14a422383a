// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Grant, Guardian, IConsent} from "langedu/IConsent.sol";
import {MemberRegistry} from "langedu/MemberRegistry.sol";
import {Membership} from "langedu/Membership.sol";

import {Network} from "./Network.sol";

contract ConsentTest is Network {
    uint32 private constant PARENT = 100;
    uint32 private constant OTHER = 101;

    bytes32 private child;
    bytes20 private claimed = folderOf(4, 0);
    bytes20 private invited = folderOf(4, 1);
    uint32[] private everyFolder;

    function setUp() public {
        genesis();
        child = consent.learnerId(account(PARENT), "salt");
        invite(claimed);
        invite(invited);
        claim(PARENT, claimed, child);
    }

    function claimRefused(uint32 n, Guardian memory claimant, bytes4 selector) private {
        bytes memory signature = signClaim(INVITATION, invited, child, claimant);
        refused(n, selector);
        consent.claim(invited, child, claimant.encryptionKey, signature);
    }

    function grantCount(bytes20 folder) private view returns (uint256) {
        (,,, Grant[] memory grants) = consent.accessOf(folder);
        return grants.length;
    }

    function test_AnInvitationExpires() public {
        vm.warp(block.timestamp + 1 days);
        claimRefused(PARENT, guardian(PARENT), IConsent.NoInvitation.selector);
    }

    function test_ANewInvitationReplacesTheOld() public {
        by(4);
        consent.invite(invited, address(1), type(uint64).max);
        claimRefused(PARENT, guardian(PARENT), IConsent.WrongSignature.selector);
    }

    function testFuzz_NoSignatureOpensAnInvitationToNobody(bytes calldata signature) public {
        by(4);
        consent.invite(invited, address(0), type(uint64).max);
        refused(PARENT, IConsent.WrongSignature.selector);
        consent.claim(invited, child, guardian(PARENT).encryptionKey, signature);
    }

    function testFuzz_AClaimIsGoodForOneAccount(uint32 thief) public {
        vm.assume(thief != PARENT);
        claimRefused(thief, guardian(PARENT), IConsent.WrongSignature.selector);
        claimRefused(thief, guardian(thief), IConsent.NotAGuardian.selector);
    }

    function test_AGuardianClaimsWithTheRegisteredKey() public {
        claimRefused(PARENT, Guardian(account(PARENT), "new"), IConsent.WrongEncryptionKey.selector);
    }

    function test_AWrongClaimIsPutRight() public {
        refused(4, IConsent.AlreadyClaimed.selector);
        consent.invite(claimed, address(1), type(uint64).max);
        by(4);
        consent.detach(claimed);
        refused(PARENT, IConsent.NotTheirsToErase.selector);
        consent.eraseFolder(claimed);
        invite(claimed);
        bytes32 rightful = consent.learnerId(account(OTHER), "salt");
        claim(OTHER, claimed, rightful);
        by(PARENT);
        consent.eraseLearner(child);
        (bytes32 learner,,,) = consent.accessOf(claimed);
        vm.assertEq(learner, rightful);
    }

    function test_TheLastGuardianStays() public {
        by(PARENT);
        consent.addGuardian(child, guardian(OTHER));
        refused(PARENT, IConsent.AlreadyAGuardian.selector);
        consent.addGuardian(child, guardian(OTHER));
        by(OTHER);
        consent.removeGuardian(child, account(PARENT));
        refused(OTHER, IConsent.LastGuardian.selector);
        consent.removeGuardian(child, account(OTHER));
    }

    function test_ComingOfAgeReplacesTheGuardiansAndNothingElse() public {
        by(PARENT);
        consent.grant(child, 1, 0, everyFolder);
        by(PARENT);
        consent.transfer(child, guardian(OTHER));
        vm.assertEq(grantCount(claimed), 1);
        refused(PARENT, IConsent.NotAGuardian.selector);
        consent.revoke(child, 1);
        by(OTHER);
        consent.revoke(child, 1);
    }

    function testFuzz_AGrantCoversLaterFoldersUntilItExpires(uint32 lifetime) public {
        uint64 expiry = uint64(block.timestamp) + lifetime + 1;
        by(PARENT);
        consent.grant(child, 1, expiry, everyFolder);
        claim(PARENT, invited, child);
        vm.warp(expiry - 1);
        vm.assertEq(grantCount(invited), 1);
        vm.warp(expiry);
        vm.assertEq(grantCount(invited), 0);
        refused(PARENT, IConsent.ExpiryPassed.selector);
        consent.grant(child, 1, expiry, everyFolder);
    }

    function test_AnExpiredGrantGivesUpItsPlace() public {
        for (uint32 n = 1; n <= 33; ++n) {
            if (n > 4) enact(Membership.Action.Admit, candidate(n, false));
            if (n == 33) vm.warp(1_900_000_000);
            by(PARENT);
            consent.grant(child, n, n == 7 ? 1_900_000_000 : 0, everyFolder);
        }
        vm.assertEq(grantCount(claimed), 32);
    }

    function test_ARemovedMemberHasNoPowersAndGuardiansKeepTheirs() public {
        enact(Membership.Action.Remove, seat(4, false));
        refused(4, IConsent.NotTheRecorder.selector);
        consent.detach(claimed);
        refused(4, IConsent.NotTheirsToErase.selector);
        consent.eraseFolder(claimed);
        claimRefused(PARENT, guardian(PARENT), IConsent.NoInvitation.selector);
        refused(PARENT, MemberRegistry.UnknownMember.selector);
        consent.grant(child, 4, 0, everyFolder);
        by(PARENT);
        consent.eraseFolder(claimed);
    }

    function test_ErasureIsPermanent() public {
        by(PARENT);
        consent.eraseLearner(child);
        claimRefused(PARENT, guardian(PARENT), IConsent.LearnerIsErased.selector);
        refused(4, IConsent.AlreadyErased.selector);
        consent.invite(claimed, address(1), type(uint64).max);
        refused(4, IConsent.AlreadyErased.selector);
        consent.detach(claimed);
        by(4);
        consent.eraseFolder(invited);
        claimRefused(PARENT, guardian(PARENT), IConsent.AlreadyErased.selector);
    }

    function test_PublicItemsAreErasedOneByOneByTheirPublisher() public {
        bytes20 items = bytes20(bytes4(uint32(4)));
        refused(4, IConsent.PublicFolder.selector);
        consent.invite(items, address(1), type(uint64).max);
        refused(4, IConsent.PublicFolder.selector);
        consent.eraseFolder(items);
        refused(1, IConsent.NotTheirsToErase.selector);
        consent.eraseRecords(items, new uint64[](1));
        by(4);
        consent.eraseRecords(items, new uint64[](1));
    }

    function testFuzz_AStrangerErasesNoFolder(bytes20 folder) public {
        refused(OTHER, IConsent.NotTheirsToErase.selector);
        consent.eraseFolder(folder);
        refused(OTHER, IConsent.NotTheirsToErase.selector);
        consent.eraseFolder(folder >> 32);
    }
}

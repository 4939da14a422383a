// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Credentials} from "langedu/Credentials.sol";
import {MemberRegistry} from "langedu/MemberRegistry.sol";
import {Membership} from "langedu/Membership.sol";

import {Network} from "./Network.sol";

contract CredentialsTest is Network {
    function setUp() public {
        genesis();
        by(4);
        credentials.issue("digest");
    }

    function test_RevocationIsPermanent() public {
        by(4);
        credentials.revoke("digest");
        refused(4, Credentials.AlreadyIssued.selector);
        credentials.issue("digest");
    }

    function testFuzz_OnlyTheIssuerRevokes(uint8 n) public {
        vm.assume(n != 4);
        bool isMember = membership.isMember(n);
        refused(n, isMember ? Credentials.NotInForce.selector : MemberRegistry.NotAMember.selector);
        credentials.revoke("digest");
    }

    function test_TheIssuerIsTheMemberAndNotItsKey() public {
        enact(Membership.Action.ReplaceKeys, keysOf(4, 44));
        refused(4, MemberRegistry.NotAMember.selector);
        credentials.revoke("digest");
        by(44);
        credentials.revoke("digest");
        (Credentials.Status status,,) = credentials.statusOf(4, "digest");
        vm.assertTrue(status == Credentials.Status.Revoked);
    }
}

// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {ICredentials} from "langedu/ICredentials.sol";
import {IMembership} from "langedu/IMembership.sol";
import {System} from "langedu/System.sol";

import {Network} from "./Network.sol";

contract InterfacesTest is Network {
    function test_TheInterfacesFitTheSystemContracts() public {
        genesis();
        by(4);
        credentials.issue("digest");
        (ICredentials.Status status, uint64 issuedAt,) =
            ICredentials(System.CREDENTIALS).statusOf(4, "digest");
        vm.assertTrue(status == ICredentials.Status.Issued && issuedAt == block.timestamp);
        IMembership members = IMembership(System.MEMBERSHIP);
        vm.assertTrue(members.isMember(4));
        vm.assertEq(members.idOf(membership.members(4, 1)[0].account), 4);
        vm.assertEq(members.validators().length, membership.validators().length);
    }
}

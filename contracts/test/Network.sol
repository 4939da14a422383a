// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Consent} from "langedu/Consent.sol";
import {Credentials} from "langedu/Credentials.sol";
import {Guardian} from "langedu/IConsent.sol";
import {Member} from "langedu/MemberRegistry.sol";
import {Membership} from "langedu/Membership.sol";
import {System} from "langedu/System.sol";

/// @dev The cheatcodes that these tests use. forge-std has no official npm package.
interface Vm {
    struct Log {
        bytes32[] topics;
        bytes data;
        address emitter;
    }

    function addr(uint256 key) external pure returns (address);
    function assertEq(uint256 left, uint256 right) external pure;
    function assertEq(bytes32 left, bytes32 right) external pure;
    function assertEq(string calldata left, string calldata right) external pure;
    function assertTrue(bool condition) external pure;
    function assume(bool condition) external pure;
    function etch(address target, bytes calldata code) external;
    function expectPartialRevert(bytes4 selector) external;
    function getCode(string calldata artifact) external view returns (bytes memory);
    function getRecordedLogs() external returns (Log[] memory);
    function prank(address sender) external;
    function recordLogs() external;
    function sign(uint256 key, bytes32 digest) external pure returns (uint8, bytes32, bytes32);
    function toString(uint256 value) external pure returns (string memory);
    function warp(uint256 time) external;
}

/// @dev A network whose four founders are all validators. Member n has the account `account(n)`.
abstract contract Network {
    Vm internal constant vm = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));
    Membership internal constant membership = Membership(System.MEMBERSHIP);
    Consent internal constant consent = Consent(System.CONSENT);
    Credentials internal constant credentials = Credentials(System.CREDENTIALS);
    uint256 internal constant INVITATION = 0xA11CE;

    function genesis() internal {
        install("Membership.sol", System.MEMBERSHIP);
        install("Consent.sol", System.CONSENT);
        install("Credentials.sol", System.CREDENTIALS);
        Member[] memory founders = new Member[](4);
        for (uint32 i; i < 4; ++i) {
            founders[i] = candidate(i + 1, true);
        }
        membership.found(founders);
        vm.warp(1_800_000_000);
    }

    function install(string memory artifact, address target) private {
        vm.etch(target, vm.getCode(artifact));
        (bool ok, bytes memory code) = target.call("");
        vm.assertTrue(ok);
        vm.etch(target, code);
    }

    function account(uint32 n) internal pure returns (address) {
        return address(uint160(n) + 0x10000);
    }

    function keysOf(uint32 id, uint32 n) internal pure returns (Member memory member) {
        member.id = id;
        member.account = account(n);
        member.signingKey = keccak256(abi.encode("signing", n));
        member.encryptionKey = keccak256(abi.encode("encryption", n));
    }

    function candidate(uint32 n, bool validator) internal pure returns (Member memory member) {
        member = keysOf(0, n);
        member.name = string.concat("member", vm.toString(n));
        member.validator = validator;
    }

    function seat(uint32 id, bool validator) internal pure returns (Member memory member) {
        (member.id, member.validator) = (id, validator);
    }

    function memberOf(uint32 id) internal view returns (Member memory) {
        return membership.members(id, 1)[0];
    }

    /// @dev The next call comes from account n.
    function by(uint32 n) internal {
        vm.prank(account(n));
    }

    /// @dev The next call comes from account n, and must fail with this error.
    function refused(uint32 n, bytes4 selector) internal {
        by(n);
        vm.expectPartialRevert(selector);
    }

    function propose(uint32 n, Membership.Action action, Member memory subject)
        internal
        returns (uint64)
    {
        by(n);
        return membership.propose(action, subject);
    }

    function vote(uint32 n, uint64 id) internal {
        by(n);
        membership.vote(id);
    }

    function isOpen(uint64 id) internal view returns (bool) {
        (Membership.Proposal memory proposal,,) = membership.proposalOf(id);
        return proposal.status == Membership.Status.Open;
    }

    /// @dev Validators vote, lowest id first, until the proposal is enacted.
    function enact(Membership.Action action, Member memory subject) internal {
        uint64 id = propose(1, action, subject);
        for (uint32 voter = 2; isOpen(id); ++voter) {
            if (memberOf(voter).validator) vote(voter, id);
        }
    }

    function guardian(uint32 n) internal pure returns (Guardian memory) {
        return Guardian(account(n), keysOf(0, n).encryptionKey);
    }

    function folderOf(uint32 recorder, uint8 n) internal pure returns (bytes20) {
        return bytes20(uint160(recorder) << 128 | uint160(n) + 1);
    }

    function invite(bytes20 folder) internal {
        address invitation = vm.addr(INVITATION);
        by(uint32(bytes4(folder)));
        consent.invite(folder, invitation, uint64(block.timestamp + 1 days));
    }

    function signClaim(uint256 key, bytes20 folder, bytes32 learner, Guardian memory claimant)
        internal
        view
        returns (bytes memory)
    {
        bytes32 domain = keccak256(
            abi.encode(
                keccak256(
                    "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
                ),
                keccak256("LangEdu Consent"),
                keccak256("1"),
                block.chainid,
                System.CONSENT
            )
        );
        bytes32 claimType = keccak256(
            "Claim(bytes20 folder,bytes32 learner,address guardian,bytes32 encryptionKey)"
        );
        bytes32 signed = keccak256(abi.encode(claimType, folder, learner, claimant));
        (uint8 v, bytes32 r, bytes32 s) =
            vm.sign(key, keccak256(bytes.concat(hex"1901", domain, signed)));
        return abi.encodePacked(r, s, v);
    }

    function claim(uint32 n, bytes20 folder, bytes32 learner) internal {
        bytes memory signature = signClaim(INVITATION, folder, learner, guardian(n));
        by(n);
        consent.claim(folder, learner, guardian(n).encryptionKey, signature);
    }
}

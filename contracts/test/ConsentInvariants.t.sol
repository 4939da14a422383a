// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Grant, Guardian, IConsent} from "langedu/IConsent.sol";

import {Network, Vm} from "./Network.sol";

abstract contract Town is Network {
    uint8 internal constant FOLDERS = 12;
    uint8 internal constant LEARNERS = 6;

    function anyFolder(uint8 seed) internal pure returns (bytes20) {
        return folderOf(seed % 3 + 1, seed % FOLDERS);
    }

    function anyAdult(uint8 seed) internal pure returns (uint32) {
        return 100 + seed % 2;
    }

    function anyLearner(uint8 seed) internal pure returns (bytes32) {
        return consent.learnerId(account(anyAdult(seed)), bytes1(seed % LEARNERS));
    }
}

/// @dev Acts at random, and notes what it sees go wrong. The fuzzer passes over what reverts.
contract Townsfolk is Town {
    bool public changedUnannounced;
    mapping(bytes20 folder => bool) public wasErased;

    modifier watched() {
        bytes32[FOLDERS] memory before;
        for (uint8 i; i < FOLDERS; ++i) {
            before[i] = _access(anyFolder(i));
        }
        vm.recordLogs();
        _;
        Vm.Log[] memory logs = vm.getRecordedLogs();
        for (uint8 i; i < FOLDERS; ++i) {
            bytes20 folder = anyFolder(i);
            if (_access(folder) == before[i]) continue;
            if (!_announced(logs, folder)) changedUnannounced = true;
            (, bool erased,,) = consent.accessOf(folder);
            if (erased) wasErased[folder] = true;
        }
    }

    function claimAny(uint8 folder, uint8 learner) external watched {
        invite(anyFolder(folder));
        claim(anyAdult(learner), anyFolder(folder), anyLearner(learner));
    }

    function grantAny(uint8 learner, uint8 member, uint8 recorder) external watched {
        uint32[] memory recorders = new uint32[](recorder % 4 == 0 ? 0 : 1);
        if (recorders.length != 0) recorders[0] = recorder % 4;
        consent.grant(_asGuardian(learner), member % 2 + 1, 0, recorders);
    }

    function revokeAny(uint8 learner, uint8 member) external watched {
        consent.revoke(_asGuardian(learner), member % 2 + 1);
    }

    function changeGuardians(uint8 learner, uint8 how, uint8 adult) external watched {
        bytes32 id = _asGuardian(learner);
        if (how % 3 == 0) consent.addGuardian(id, guardian(anyAdult(adult)));
        else if (how % 3 == 1) consent.removeGuardian(id, account(anyAdult(adult)));
        else consent.transfer(id, guardian(anyAdult(adult)));
    }

    function takeAway(uint8 target, uint8 how) external watched {
        if (how % 4 == 0) {
            consent.eraseLearner(_asGuardian(target));
        } else {
            by(target % 3 + 1);
            if (how % 4 == 1) consent.eraseFolder(anyFolder(target));
            else consent.detach(anyFolder(target));
        }
    }

    function _asGuardian(uint8 seed) private returns (bytes32 learner) {
        learner = anyLearner(seed);
        (, Guardian[] memory guardians,,) = consent.learnerOf(learner);
        vm.prank(guardians[0].account);
    }

    /// @dev The order of the grants is left out.
    function _access(bytes20 folder) private view returns (bytes32) {
        (bytes32 learner, bool erased, Guardian[] memory guardians, Grant[] memory grants) =
            consent.accessOf(folder);
        uint256 grantees;
        for (uint256 i; i < grants.length; ++i) {
            grantees += 1 << grants[i].member;
        }
        return keccak256(abi.encode(learner, erased, guardians, grantees));
    }

    function _announced(Vm.Log[] memory logs, bytes20 folder) private pure returns (bool) {
        for (uint256 i; i < logs.length; ++i) {
            bytes32[] memory topics = logs[i].topics;
            if (topics[0] == IConsent.FolderChanged.selector && topics[1] == folder) return true;
        }
        return false;
    }
}

contract ConsentInvariants is Town {
    Townsfolk private townsfolk;

    function setUp() public {
        genesis();
        townsfolk = new Townsfolk();
    }

    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = address(townsfolk);
    }

    function invariant_EveryChangeOfAccessIsAnnounced() public view {
        vm.assertTrue(!townsfolk.changedUnannounced());
    }

    function invariant_AnErasedFolderStaysErasedAndHasNoReaders() public view {
        for (uint8 i; i < FOLDERS; ++i) {
            if (!townsfolk.wasErased(anyFolder(i))) continue;
            (, bool erased, Guardian[] memory guardians, Grant[] memory grants) =
                consent.accessOf(anyFolder(i));
            vm.assertTrue(erased && guardians.length + grants.length == 0);
        }
    }

    function invariant_AClaimedFolderIsListedOnceUnderALearnerWithAGuardian() public view {
        uint256 listed;
        for (uint8 i; i < LEARNERS; ++i) {
            (, Guardian[] memory guardians, bytes20[] memory folders,) =
                consent.learnerOf(anyLearner(i));
            for (uint256 j; j < folders.length; ++j) {
                (bytes32 learner,,,) = consent.accessOf(folders[j]);
                vm.assertTrue(learner == anyLearner(i) && guardians.length != 0);
            }
            listed += folders.length;
        }
        uint256 claimed;
        for (uint8 i; i < FOLDERS; ++i) {
            (bytes32 learner,,,) = consent.accessOf(anyFolder(i));
            if (learner != 0) ++claimed;
        }
        vm.assertEq(listed, claimed);
    }
}

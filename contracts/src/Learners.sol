// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Grant, Guardian, IConsent} from "./IConsent.sol";

struct Learner {
    bool erased;
    Guardian[] guardians;
    bytes20[] folders;
    Grant[] grants;
}

/// @title A learner's lists
/// @dev Only guardians lengthen them, and at their limits every call still fits in a block.
library Learners {
    uint256 internal constant MAX_GUARDIANS = 8;
    uint256 internal constant MAX_FOLDERS = 64;
    uint256 internal constant MAX_GRANTS = 32;
    uint256 internal constant MAX_RECORDERS = 8;

    function findGuardian(Learner storage self, address account)
        internal
        view
        returns (bool found, uint256 index)
    {
        for (uint256 count = self.guardians.length; index < count; ++index) {
            if (self.guardians[index].account == account) return (true, index);
        }
    }

    function requireGuardian(Learner storage self, address account)
        internal
        view
        returns (uint256)
    {
        (bool found, uint256 index) = findGuardian(self, account);
        require(found, IConsent.NotAGuardian(account));
        return index;
    }

    function addGuardian(Learner storage self, Guardian memory guardian) internal {
        bool complete = guardian.account != address(0) && guardian.encryptionKey != 0;
        require(complete, IConsent.IncompleteGuardian());
        (bool found, uint256 count) = findGuardian(self, guardian.account);
        require(!found, IConsent.AlreadyAGuardian(guardian.account));
        require(count < MAX_GUARDIANS, IConsent.TooMany("guardians for a learner", MAX_GUARDIANS));
        self.guardians.push(guardian);
    }

    function removeGuardian(Learner storage self, address account) internal {
        uint256 index = requireGuardian(self, account);
        require(self.guardians.length > 1, IConsent.LastGuardian());
        self.guardians[index] = self.guardians[self.guardians.length - 1];
        self.guardians.pop();
    }

    function addFolder(Learner storage self, bytes20 folder) internal {
        uint256 count = self.folders.length;
        require(count < MAX_FOLDERS, IConsent.TooMany("folders for a learner", MAX_FOLDERS));
        self.folders.push(folder);
    }

    function removeFolder(Learner storage self, bytes20 folder) internal {
        uint256 index;
        while (self.folders[index] != folder) ++index;
        self.folders[index] = self.folders[self.folders.length - 1];
        self.folders.pop();
    }

    /// @dev When the list is full, an expired grant gives up its place.
    function addGrant(Learner storage self, Grant memory grant) internal {
        require(
            grant.recorders.length <= MAX_RECORDERS,
            IConsent.TooMany("recorders in a grant", MAX_RECORDERS)
        );
        if (self.grants.length < MAX_GRANTS) return self.grants.push(grant);
        for (uint256 i; i < MAX_GRANTS; ++i) {
            if (_hasExpired(self.grants[i])) {
                self.grants[i] = grant;
                return;
            }
        }
        revert IConsent.TooMany("grants for a learner", MAX_GRANTS);
    }

    function removeGrant(Learner storage self, uint32 member)
        internal
        returns (bool removed, uint32[] memory recorders)
    {
        uint256 count = self.grants.length;
        for (uint256 i; i < count; ++i) {
            if (self.grants[i].member != member) continue;
            recorders = self.grants[i].recorders;
            if (i != count - 1) self.grants[i] = self.grants[count - 1];
            self.grants.pop();
            return (true, recorders);
        }
    }

    function unexpiredGrants(Learner storage self) internal view returns (Grant[] memory grants) {
        grants = new Grant[](self.grants.length);
        uint256 count;
        for (uint256 i; i < grants.length; ++i) {
            if (!_hasExpired(self.grants[i])) grants[count++] = self.grants[i];
        }
        _shorten(grants, count);
    }

    function grantsCovering(Learner storage self, bytes20 folder)
        internal
        view
        returns (Grant[] memory grants)
    {
        grants = unexpiredGrants(self);
        uint256 count;
        for (uint256 i; i < grants.length; ++i) {
            if (covers(grants[i].recorders, folder)) grants[count++] = grants[i];
        }
        _shorten(grants, count);
    }

    function recorderOf(bytes20 folder) internal pure returns (uint32) {
        return uint32(bytes4(folder));
    }

    function covers(uint32[] memory recorders, bytes20 folder) internal pure returns (bool) {
        uint32 recorder = recorderOf(folder);
        for (uint256 i; i < recorders.length; ++i) {
            if (recorders[i] == recorder) return true;
        }
        return recorders.length == 0;
    }

    /// @notice A list of recorders that covers whatever either of these covers.
    function union(uint32[] memory a, uint32[] memory b)
        internal
        pure
        returns (uint32[] memory both)
    {
        if (a.length == 0 || b.length == 0) return both;
        both = new uint32[](a.length + b.length);
        for (uint256 i; i < both.length; ++i) {
            both[i] = i < a.length ? a[i] : b[i - a.length];
        }
    }

    function _hasExpired(Grant storage grant) private view returns (bool) {
        uint64 expiry = grant.expiry;
        return expiry != 0 && expiry <= block.timestamp;
    }

    function _shorten(Grant[] memory grants, uint256 count) private pure {
        assembly ("memory-safe") {
            mstore(grants, count)
        }
    }
}

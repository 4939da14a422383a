// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

struct Guardian {
    address account;
    /// @dev The x25519 key to which folder keys are sealed.
    bytes32 encryptionKey;
}

struct Grant {
    uint32 member;
    /// @dev Seconds since 1970 at which the grant ends, or zero for never.
    uint64 expiry;
    /// @dev The members whose folders it covers. Empty covers every folder, later ones too.
    uint32[] recorders;
}

/// @title Who may read a learner's records, and what is erased
/// @notice Nothing here names a person. A folder's id is its recorder's member id in four bytes
/// and sixteen random ones; it exists without being registered. A learner's id is a pseudonym.
interface IConsent {
    /// @notice Who may read this folder has changed. A grant's expiry and a change to a member
    /// are not transactions of this contract, and emit nothing here.
    event FolderChanged(bytes20 indexed folder);
    event Invited(bytes20 indexed folder, uint64 expiry);
    event Claimed(bytes32 indexed learner, bytes20 indexed folder, address guardian);
    event Detached(bytes32 indexed learner, bytes20 indexed folder);
    event GuardianAdded(bytes32 indexed learner, address indexed guardian);
    event GuardianRemoved(bytes32 indexed learner, address indexed guardian);
    event Granted(bytes32 indexed learner, uint32 indexed member, uint64 expiry);
    event Revoked(bytes32 indexed learner, uint32 indexed member);
    event LearnerErased(bytes32 indexed learner);
    /// @param learner Zero for a folder that was not claimed.
    event FolderErased(bytes32 indexed learner, bytes20 indexed folder);
    /// @param positions Nodes erase those of these entries that are in the folder, and no others.
    event RecordsErased(bytes32 indexed learner, bytes20 indexed folder, uint64[] positions);

    /// @notice only the member that recorded folder `folder` can do this
    error NotTheRecorder(bytes20 folder);
    /// @notice `account` is not a guardian of this learner
    error NotAGuardian(address account);
    /// @notice only a guardian or the recorder of folder `folder` can erase from it
    error NotTheirsToErase(bytes20 folder);
    /// @notice folder `folder` is erased
    error AlreadyErased(bytes20 folder);
    /// @notice folder `folder` is already claimed: if that was wrong, its recorder can detach it
    error AlreadyClaimed(bytes20 folder);
    /// @notice folder `folder` is not claimed
    error NotClaimed(bytes20 folder);
    /// @notice a member's folder of public items belongs to no learner, and is erased item by item
    error PublicFolder();
    /// @notice the invitation is used, expired or unknown: ask the recorder for a new one
    error NoInvitation();
    /// @notice the invitation was replaced, or was not signed for this claim: ask the recorder for a new one
    error WrongSignature();
    /// @notice this learner is erased: claim the folder for a new one
    error LearnerIsErased();
    /// @notice the expiry has already passed
    error ExpiryPassed();
    /// @notice a guardian needs an account and an encryption key
    error IncompleteGuardian();
    /// @notice this guardian is registered with another encryption key
    error WrongEncryptionKey();
    /// @notice `account` is already a guardian of this learner
    error AlreadyAGuardian(address account);
    /// @notice a learner needs a guardian: add another first
    error LastGuardian();
    /// @notice member `member` holds no grant for this learner
    error NoGrant(uint32 member);
    /// @notice the limit is `limit` `items`
    error TooMany(string items, uint256 limit);

    /// @notice Lets the holder of a one-time key claim the caller's folder until `expiry`.
    /// Replaces any earlier invitation.
    function invite(bytes20 folder, address invitation, uint64 expiry) external;

    /// @notice Puts a folder under a learner: one of which the caller is a guardian, or a new one.
    /// @param learner A new learner's id is `learnerId(caller, salt)`, so nobody else can take it.
    /// @param signature The invitation key's EIP-712 signature of
    /// `Claim(bytes20 folder,bytes32 learner,address guardian,bytes32 encryptionKey)`.
    function claim(bytes20 folder, bytes32 learner, bytes32 encryptionKey, bytes calldata signature)
        external;

    /// @notice Takes the caller's folder back after a wrong claim or a lost guardian key.
    function detach(bytes20 folder) external;

    function addGuardian(bytes32 learner, Guardian calldata guardian) external;

    function removeGuardian(bytes32 learner, address account) external;

    /// @notice Makes a learner who has come of age the only guardian. Grants and folders stay.
    function transfer(bytes32 learner, Guardian calldata adult) external;

    /// @notice Lets a member read. Replaces any grant that it holds for this learner.
    function grant(bytes32 learner, uint32 member, uint64 expiry, uint32[] calldata recorders)
        external;

    function revoke(bytes32 learner, uint32 member) external;

    /// @notice Erases a learner and all their folders, for good.
    function eraseLearner(bytes32 learner) external;

    /// @notice Erases a folder for good. Its guardians and its recorder may.
    function eraseFolder(bytes20 folder) external;

    /// @notice Erases entries of a folder for good. Its guardians and its recorder may.
    function eraseRecords(bytes20 folder, uint64[] calldata positions) external;

    /// @return learner Zero unless the folder is claimed.
    /// @return erased Whether the folder is erased.
    /// @return guardians The learner's guardians.
    /// @return grants The unexpired grants that cover the folder.
    function accessOf(bytes20 folder)
        external
        view
        returns (bytes32 learner, bool erased, Guardian[] memory guardians, Grant[] memory grants);

    /// @notice A learner with no guardians is erased or unknown. Expired grants are left out.
    function learnerOf(bytes32 learner)
        external
        view
        returns (
            bool erased,
            Guardian[] memory guardians,
            bytes20[] memory folders,
            Grant[] memory grants
        );

    /// @notice The id of a new learner: the salt, then half a hash of it and the first guardian.
    function learnerId(address guardian, bytes16 salt) external pure returns (bytes32);
}

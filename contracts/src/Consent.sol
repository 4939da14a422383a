// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";

import {Grant, Guardian, IConsent} from "./IConsent.sol";
import {Learner, Learners} from "./Learners.sol";
import {MemberRegistry} from "./MemberRegistry.sol";
import {System} from "./System.sol";

/// @title Who may read a learner's records, and what is erased
/// @dev `IConsent` documents each function.
contract Consent is IConsent, EIP712("LangEdu Consent", "1") {
    using Learners for Learner;

    enum Stage {
        Unclaimed,
        Claimed,
        Erased
    }

    struct Folder {
        Stage stage;
        uint64 invitationExpiry;
        address invitation;
        bytes32 learner;
    }

    uint256 private constant MAX_POSITIONS = 2000;
    MemberRegistry private constant MEMBERS = MemberRegistry(System.MEMBERSHIP);
    bytes32 private constant CLAIM_TYPE =
        keccak256("Claim(bytes20 folder,bytes32 learner,address guardian,bytes32 encryptionKey)");

    mapping(bytes20 id => Folder) private _folders;
    mapping(bytes32 id => Learner) private _learners;

    function invite(bytes20 folder, address invitation, uint64 expiry) external {
        require(_isRecorder(folder), NotTheRecorder(folder));
        require(!_isPublic(folder), PublicFolder());
        require(_unerased(folder).stage == Stage.Unclaimed, AlreadyClaimed(folder));
        require(expiry > block.timestamp, ExpiryPassed());
        _folders[folder] = Folder(Stage.Unclaimed, expiry, invitation, 0);
        emit Invited(folder, expiry);
    }

    function claim(bytes20 folder, bytes32 learner, bytes32 encryptionKey, bytes calldata signature)
        external
    {
        bytes32 signed =
            keccak256(abi.encode(CLAIM_TYPE, folder, learner, msg.sender, encryptionKey));
        _checkInvitation(folder, _hashTypedDataV4(signed), signature);
        Learner storage record = _learners[learner];
        require(!record.erased, LearnerIsErased());
        if (record.guardians.length == 0) {
            require(learner == learnerId(msg.sender, bytes16(learner)), NotAGuardian(msg.sender));
            _addGuardian(learner, Guardian(msg.sender, encryptionKey));
        } else {
            Guardian storage caller = record.guardians[record.requireGuardian(msg.sender)];
            require(caller.encryptionKey == encryptionKey, WrongEncryptionKey());
        }
        record.addFolder(folder);
        _payForReading(learner);
        _folders[folder] = Folder(Stage.Claimed, 0, address(0), learner);
        emit Claimed(learner, folder, msg.sender);
        emit FolderChanged(folder);
    }

    function detach(bytes20 folder) external {
        require(_isRecorder(folder), NotTheRecorder(folder));
        bytes32 learner = _unerased(folder).learner;
        require(learner != 0, NotClaimed(folder));
        _learners[learner].removeFolder(folder);
        delete _folders[folder];
        emit Detached(learner, folder);
        emit FolderChanged(folder);
    }

    function addGuardian(bytes32 learner, Guardian calldata guardian) external {
        _guarded(learner);
        _addGuardian(learner, guardian);
        _announce(learner, new uint32[](0));
    }

    function removeGuardian(bytes32 learner, address account) external {
        Learner storage record = _guarded(learner);
        record.removeGuardian(account);
        emit GuardianRemoved(learner, account);
        _announce(learner, new uint32[](0));
    }

    function transfer(bytes32 learner, Guardian calldata adult) external {
        Learner storage record = _guarded(learner);
        for (uint256 i; i < record.guardians.length; ++i) {
            emit GuardianRemoved(learner, record.guardians[i].account);
        }
        delete record.guardians;
        _addGuardian(learner, adult);
        _announce(learner, new uint32[](0));
    }

    function grant(bytes32 learner, uint32 member, uint64 expiry, uint32[] calldata recorders)
        external
    {
        Learner storage record = _guarded(learner);
        require(MEMBERS.isMember(member), MemberRegistry.UnknownMember(member));
        require(expiry == 0 || expiry > block.timestamp, ExpiryPassed());
        (bool replaced, uint32[] memory before) = record.removeGrant(member);
        record.addGrant(Grant(member, expiry, recorders));
        emit Granted(learner, member, expiry);
        if (replaced) _announce(learner, Learners.union(before, recorders));
        else _announce(learner, recorders);
    }

    function revoke(bytes32 learner, uint32 member) external {
        Learner storage record = _guarded(learner);
        (bool removed, uint32[] memory recorders) = record.removeGrant(member);
        require(removed, NoGrant(member));
        emit Revoked(learner, member);
        _announce(learner, recorders);
    }

    function eraseLearner(bytes32 learner) external {
        bytes20[] memory folders = _guarded(learner).folders;
        for (uint256 i; i < folders.length; ++i) {
            _erase(learner, folders[i]);
        }
        delete _learners[learner];
        _learners[learner].erased = true;
        emit LearnerErased(learner);
    }

    function eraseFolder(bytes20 folder) external {
        bytes32 learner = _checkEraser(folder);
        require(!_isPublic(folder), PublicFolder());
        if (learner != 0) _learners[learner].removeFolder(folder);
        _erase(learner, folder);
    }

    function eraseRecords(bytes20 folder, uint64[] calldata positions) external {
        require(positions.length <= MAX_POSITIONS, TooMany("records at a time", MAX_POSITIONS));
        emit RecordsErased(_checkEraser(folder), folder, positions);
    }

    function accessOf(bytes20 folder)
        external
        view
        returns (bytes32 learner, bool erased, Guardian[] memory guardians, Grant[] memory grants)
    {
        Stage stage = _folders[folder].stage;
        if (stage != Stage.Claimed) return (0, stage == Stage.Erased, guardians, grants);
        learner = _folders[folder].learner;
        Learner storage record = _learners[learner];
        return (learner, false, record.guardians, record.grantsCovering(folder));
    }

    function learnerOf(bytes32 learner)
        external
        view
        returns (bool, Guardian[] memory, bytes20[] memory, Grant[] memory)
    {
        Learner storage record = _learners[learner];
        return (record.erased, record.guardians, record.folders, record.unexpiredGrants());
    }

    function learnerId(address guardian, bytes16 salt) public pure returns (bytes32) {
        return bytes32(salt) | keccak256(abi.encodePacked(guardian, salt)) >> 128;
    }

    function _checkInvitation(bytes20 id, bytes32 digest, bytes calldata signature) private view {
        Folder storage folder = _unerased(id);
        require(folder.invitationExpiry > block.timestamp, NoInvitation());
        require(MEMBERS.isMember(Learners.recorderOf(id)), NoInvitation());
        (address signer, ECDSA.RecoverError failure,) = ECDSA.tryRecoverCalldata(digest, signature);
        require(
            failure == ECDSA.RecoverError.NoError && signer == folder.invitation, WrongSignature()
        );
    }

    function _checkEraser(bytes20 folder) private view returns (bytes32 learner) {
        learner = _unerased(folder).learner;
        (bool isGuardian,) = _learners[learner].findGuardian(msg.sender);
        require(isGuardian || _isRecorder(folder), NotTheirsToErase(folder));
    }

    function _addGuardian(bytes32 learner, Guardian memory guardian) private {
        _learners[learner].addGuardian(guardian);
        emit GuardianAdded(learner, guardian.account);
    }

    function _erase(bytes32 learner, bytes20 folder) private {
        _folders[folder] = Folder(Stage.Erased, 0, address(0), 0);
        emit FolderErased(learner, folder);
        emit FolderChanged(folder);
    }

    /// @dev Every node reads a changed learner after the block, and gas must bound that work too.
    function _payForReading(bytes32 learner) private view returns (bytes20[] memory folders) {
        (,, folders,) = this.learnerOf(learner);
    }

    function _announce(bytes32 learner, uint32[] memory recorders) private {
        bytes20[] memory folders = _payForReading(learner);
        for (uint256 i; i < folders.length; ++i) {
            if (Learners.covers(recorders, folders[i])) emit FolderChanged(folders[i]);
        }
    }

    function _guarded(bytes32 learner) private view returns (Learner storage record) {
        record = _learners[learner];
        record.requireGuardian(msg.sender);
    }

    function _unerased(bytes20 id) private view returns (Folder storage folder) {
        folder = _folders[id];
        require(folder.stage != Stage.Erased, AlreadyErased(id));
    }

    function _isRecorder(bytes20 folder) private view returns (bool) {
        uint32 caller = MEMBERS.idOf(msg.sender);
        return caller != 0 && caller == Learners.recorderOf(folder);
    }

    function _isPublic(bytes20 folder) private pure returns (bool) {
        return folder << 32 == 0;
    }
}

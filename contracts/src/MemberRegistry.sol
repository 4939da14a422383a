// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {EnumerableSet} from "@openzeppelin/contracts/utils/structs/EnumerableSet.sol";

import {Syntax} from "./Syntax.sol";

enum Role {
    Family,
    School,
    Community,
    Venue,
    TrainingClass,
    WelfareHome,
    PublicPlace,
    Travel
}

/// @notice A node admitted to the network. Its id and name are permanent; its keys are not.
struct Member {
    uint32 id;
    Role role;
    bool validator;
    bool removed;
    address account;
    bytes32 signingKey;
    bytes32 encryptionKey;
    string name;
    string endpoint;
}

/// @title The list of members, and the rules that every change to it keeps
/// @dev A name, key or account belongs to one member for good, so old records stay unambiguous.
abstract contract MemberRegistry {
    using EnumerableSet for EnumerableSet.UintSet;

    uint256 public constant MAX_VALIDATORS = 100;
    /// @dev An entry's position holds its member's id in 23 bits.
    uint256 private constant MAX_MEMBERS = 2 ** 23 - 1;

    /// @notice How many members were ever admitted. Their ids count from 1.
    uint32 public memberCount;
    /// @notice The id of the current member that has this account, or zero.
    mapping(address account => uint32) public idOf;

    mapping(uint32 id => Member) internal _members;
    EnumerableSet.UintSet internal _validators;
    /// @dev Rises when a member's keys or seat change, which voids the votes that it has cast.
    mapping(uint32 id => uint256) internal _term;
    mapping(uint32 id => bytes32[]) private _formerEncryptionKeys;
    mapping(bytes32 foldedName => uint32) private _nameOwner;
    mapping(bytes32 keyOrAccount => uint32) private _keyOwner;

    event MemberChanged(uint32 indexed member);

    /// @notice `account` is not the account of a member
    error NotAMember(address account);
    /// @notice no current member has the id `member`
    error UnknownMember(uint32 member);
    /// @notice the name `name` is, or was, another member's: choose another
    error NameTaken(string name);
    /// @notice a key or the account is, or was, that of member `member`: make new keys
    error KeyTaken(uint32 member);
    /// @notice a member needs a signing key, an encryption key and an account
    error MissingKey();
    /// @notice a network needs at least one validator: add another first
    error LastValidator();
    /// @notice a network has at most `limit` validators
    error TooManyValidators(uint256 limit);
    /// @notice a network has at most `limit` members
    error TooManyMembers(uint256 limit);
    /// @notice member `member` already is what this would make it
    error NoChange(uint32 member);

    function isMember(uint32 id) public view returns (bool) {
        return _members[id].id != 0 && !_members[id].removed;
    }

    /// @notice The id of the current member that has this account. Reverts for any other account.
    function requireMember(address account) public view returns (uint32 id) {
        id = idOf[account];
        require(id != 0, NotAMember(account));
    }

    /// @notice Up to `count` members from the id `first` on, removed ones included.
    function members(uint32 first, uint32 count) external view returns (Member[] memory page) {
        require(first != 0, UnknownMember(first));
        page = new Member[](Math.min(count, Math.saturatingSub(memberCount + 1, first)));
        for (uint32 i; i < page.length; ++i) {
            page[i] = _members[first + i];
        }
    }

    /// @notice The encryption keys that these members have replaced, oldest first.
    function formerEncryptionKeys(uint32[] calldata ids)
        external
        view
        returns (bytes32[][] memory keys)
    {
        keys = new bytes32[][](ids.length);
        for (uint256 i; i < ids.length; ++i) {
            keys[i] = _formerEncryptionKeys[ids[i]];
        }
    }

    function validators() external view returns (uint256[] memory ids) {
        return _validators.values();
    }

    function _checkAdmission(Member memory member) internal view returns (bytes32 foldedName) {
        require(memberCount < MAX_MEMBERS, TooManyMembers(MAX_MEMBERS));
        foldedName = Syntax.foldName(member.name);
        require(_nameOwner[foldedName] == 0, NameTaken(member.name));
        Syntax.checkEndpoint(member.endpoint);
        _checkKeys(0, member);
        if (member.validator) _checkSeatFree();
    }

    function _checkKeys(uint32 id, Member memory keys) internal view {
        bytes32[3] memory words = _keyWords(keys);
        for (uint256 i; i < words.length; ++i) {
            require(words[i] != 0, MissingKey());
            uint32 owner = _keyOwner[words[i]];
            require(owner == 0 || owner == id, KeyTaken(owner));
        }
    }

    function _checkSeatChange(uint32 id, bool validator) internal view {
        require(_members[id].validator != validator, NoChange(id));
        if (validator) _checkSeatFree();
        else require(_validators.length() > 1, LastValidator());
    }

    function _admit(Member memory member, bytes32 foldedName) internal {
        uint32 id = ++memberCount;
        (member.id, member.removed) = (id, false);
        _members[id] = member;
        _nameOwner[foldedName] = id;
        _reserveKeys(id, member);
        if (member.validator) _setValidator(id, true);
        emit MemberChanged(id);
    }

    function _remove(uint32 id) internal {
        _setValidator(id, false);
        _members[id].removed = true;
        delete _members[id].endpoint;
        delete idOf[_members[id].account];
    }

    function _setValidator(uint32 id, bool validator) internal {
        _members[id].validator = validator;
        ++_term[id];
        if (validator) _validators.add(id);
        else _validators.remove(id);
    }

    function _replaceKeys(uint32 id, Member memory keys) internal {
        Member storage member = _members[id];
        if (member.encryptionKey != keys.encryptionKey) {
            _formerEncryptionKeys[id].push(member.encryptionKey);
        }
        delete idOf[member.account];
        member.account = keys.account;
        member.signingKey = keys.signingKey;
        member.encryptionKey = keys.encryptionKey;
        _reserveKeys(id, keys);
        ++_term[id];
    }

    function _checkSeatFree() private view {
        require(_validators.length() < MAX_VALIDATORS, TooManyValidators(MAX_VALIDATORS));
    }

    function _reserveKeys(uint32 id, Member memory keys) private {
        bytes32[3] memory words = _keyWords(keys);
        for (uint256 i; i < words.length; ++i) {
            _keyOwner[words[i]] = id;
        }
        idOf[keys.account] = id;
    }

    function _keyWords(Member memory keys) private pure returns (bytes32[3] memory) {
        return [keys.signingKey, keys.encryptionKey, bytes32(bytes20(keys.account))];
    }
}

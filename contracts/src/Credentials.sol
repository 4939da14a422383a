// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {MemberRegistry} from "./MemberRegistry.sol";
import {System} from "./System.sol";

/// @title Which credentials each member has issued and revoked
/// @notice A credential is known by its issuer and a salted digest, which says nothing about it.
contract Credentials {
    enum Status {
        Unknown,
        Issued,
        Revoked
    }

    struct Credential {
        Status status;
        uint64 issuedAt;
        uint64 revokedAt;
    }

    /// @notice A credential's status, and its times in seconds since 1970.
    mapping(uint32 issuer => mapping(bytes32 digest => Credential)) public statusOf;

    event Issued(uint32 indexed issuer, bytes32 indexed digest);
    event Revoked(uint32 indexed issuer, bytes32 indexed digest);

    /// @notice this member has already issued the credential `digest`
    error AlreadyIssued(bytes32 digest);
    /// @notice this member has not issued the credential `digest`, or has already revoked it
    error NotInForce(bytes32 digest);

    function issue(bytes32 digest) external {
        uint32 issuer = MemberRegistry(System.MEMBERSHIP).requireMember(msg.sender);
        require(statusOf[issuer][digest].status == Status.Unknown, AlreadyIssued(digest));
        statusOf[issuer][digest] = Credential(Status.Issued, uint64(block.timestamp), 0);
        emit Issued(issuer, digest);
    }

    /// @notice Revokes one of the caller's own credentials, for good.
    function revoke(bytes32 digest) external {
        uint32 issuer = MemberRegistry(System.MEMBERSHIP).requireMember(msg.sender);
        Credential storage credential = statusOf[issuer][digest];
        require(credential.status == Status.Issued, NotInForce(digest));
        (credential.status, credential.revokedAt) = (Status.Revoked, uint64(block.timestamp));
        emit Revoked(issuer, digest);
    }
}

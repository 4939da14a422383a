// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

/// @title What other contracts ask of the contract at `System.CREDENTIALS`
interface ICredentials {
    enum Status {
        Unknown,
        Issued,
        Revoked
    }

    /// @notice A credential's status, and its times in seconds since 1970.
    function statusOf(uint32 issuer, bytes32 digest)
        external
        view
        returns (Status status, uint64 issuedAt, uint64 revokedAt);
}

// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

/// @title What other contracts ask of the contract at `System.MEMBERSHIP`
interface IMembership {
    /// @notice Whether a member has this id and has not been removed.
    function isMember(uint32 id) external view returns (bool);

    /// @notice The id of the current member that has this account, or zero.
    function idOf(address account) external view returns (uint32);

    /// @notice The ids of the members that vote on blocks.
    function validators() external view returns (uint256[] memory ids);
}

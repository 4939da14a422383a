// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

/// @title How a member's name and endpoint are written
/// @dev A set of characters is a word whose bit n stands for the byte n.
library Syntax {
    uint256 private constant DIGITS = (2 ** 10 - 1) << 0x30;
    uint256 private constant UPPER = (2 ** 26 - 1) << 0x41;
    uint256 private constant ALPHANUMERIC = DIGITS | UPPER | UPPER << 0x20;
    /// @dev Also `-`, `.` and `_`.
    uint256 private constant NAME = ALPHANUMERIC | 1 << 0x2d | 1 << 0x2e | 1 << 0x5f;
    /// @dev Also `:`, `[` and `]`, for IPv6.
    uint256 private constant HOST = NAME | 1 << 0x3a | 1 << 0x5b | 1 << 0x5d;
    uint256 private constant MAX_NAME_BYTES = 64;
    uint256 private constant MAX_ENDPOINT_BYTES = 259;

    /// @notice a name is 1 to 64 letters, digits, dots, dashes and underscores, and starts with a letter or a digit
    error BadName();
    /// @notice an endpoint is host:port in ASCII, or empty for a member that only dials out
    error BadEndpoint();

    /// @notice Checks a name, and returns a hash that is the same in any letter case.
    function foldName(string memory name) internal pure returns (bytes32) {
        bytes memory text = bytes.concat(bytes(name));
        require(text.length != 0 && text.length <= MAX_NAME_BYTES, BadName());
        require(ALPHANUMERIC >> uint8(text[0]) & 1 == 1, BadName());
        for (uint256 i; i < text.length; ++i) {
            uint256 bit = 1 << uint8(text[i]);
            require(bit & NAME != 0, BadName());
            if (bit & UPPER != 0) text[i] |= 0x20;
        }
        return keccak256(text);
    }

    function checkEndpoint(string memory endpoint) internal pure {
        bytes memory text = bytes(endpoint);
        if (text.length == 0) return;
        require(text.length <= MAX_ENDPOINT_BYTES, BadEndpoint());
        uint256 colon = text.length - 1;
        while (colon != 0 && DIGITS >> uint8(text[colon]) & 1 == 1) --colon;
        uint256 digits = text.length - 1 - colon;
        require(colon != 0 && text[colon] == ":" && digits != 0 && digits <= 5, BadEndpoint());
        uint256 used;
        for (uint256 i; i < colon; ++i) {
            used |= 1 << uint8(text[i]);
        }
        require(used & ~HOST == 0, BadEndpoint());
    }
}

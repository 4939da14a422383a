// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

/// @title Where every LangEdu network keeps its own contracts
library System {
    /// @notice A precompile. It takes a height as one word, and returns that block's activity
    /// root, or zero unless the block was final before the current one.
    address internal constant ACTIVITY_ROOTS = address(0x1ED0);
    address internal constant MEMBERSHIP = address(0x1ED1);
    address internal constant CONSENT = address(0x1ED2);
    address internal constant CREDENTIALS = address(0x1ED3);
}

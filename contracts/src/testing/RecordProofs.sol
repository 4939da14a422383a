// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {RecordProof} from "../LearningRecords.sol";
import {System} from "../System.sol";

interface Mocks {
    function etch(address target, bytes calldata code) external;
    function mockCall(address target, bytes calldata input, bytes calldata output) external;
    function getBlockNumber() external view returns (uint256);
    function roll(uint256 height) external;
}

/// @title Made-up records for forge tests of a contract that uses `LearningRecords`
library RecordProofs {
    Mocks private constant VM = Mocks(address(uint160(uint256(keccak256("hevm cheat code")))));
    /// @dev Returns a zero word, as the precompile does for a block that is not final.
    bytes private constant NOT_FINAL = hex"60205ff3";

    /// @notice Makes the current block final with this one entry in it, and starts the next block.
    /// @return proof What proves that `recorder` recorded `commitment`.
    function record(uint32 recorder, bytes32 commitment)
        internal
        returns (RecordProof memory proof)
    {
        proof.height = uint64(VM.getBlockNumber());
        proof.batchCount = 1;
        proof.batch = bytes.concat(
            abi.encodePacked(recorder, uint64(1), uint64(recorder) << 40, uint32(1), uint32(1)),
            bytes32(0),
            _rootOfOne(bytes.concat(commitment)),
            new bytes(64)
        );
        VM.etch(System.ACTIVITY_ROOTS, NOT_FINAL);
        VM.mockCall(
            System.ACTIVITY_ROOTS, abi.encode(proof.height), abi.encode(_rootOfOne(proof.batch))
        );
        VM.roll(proof.height + 1);
    }

    function _rootOfOne(bytes memory leaf) private pure returns (bytes32) {
        return sha256(bytes.concat(hex"00", leaf));
    }
}

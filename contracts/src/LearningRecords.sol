// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {System} from "./System.sol";

/// @notice The way from one entry's commitment to the activity root of a block. Both paths are
/// RFC 6962 inclusion paths, lowest sibling first.
struct RecordProof {
    uint64 height;
    /// @dev The batch's signed header, in its fixed widths: member (4), number (8), first
    /// position (8), count (4), size (4), previous (32), entries root (32), signature (64).
    bytes batch;
    uint32 batchIndex;
    /// @dev How many batches the block has.
    uint32 batchCount;
    bytes32[] batchPath;
    uint32 entryIndex;
    bytes32[] entryPath;
}

/// @title Check that a record is in a final block, and learn which member recorded it
/// @notice A proof is no secret and names no account: once used, anyone can copy it. It stays
/// valid after the record is erased or voided. A transaction's data can never be erased, so
/// pass a commitment, and pass a plaintext only if it may be public for good.
library LearningRecords {
    uint256 private constant BATCH_BYTES = 156;

    /// @notice the proof does not put this commitment in a final block
    error NotProven();

    /// @notice The id of the member that recorded the entry. Reverts unless the proof holds.
    function verify(bytes32 commitment, RecordProof memory proof)
        internal
        view
        returns (uint32 recorder)
    {
        recorder = recorderOf(commitment, proof);
        require(recorder != 0, NotProven());
    }

    /// @notice The id of the member that recorded the entry, or zero unless the proof holds.
    function recorderOf(bytes32 commitment, RecordProof memory proof)
        internal
        view
        returns (uint32)
    {
        bytes memory batch = proof.batch;
        if (batch.length != BATCH_BYTES) return 0;
        uint32 count = uint32(bytes4(_wordAt(batch, 20)));
        bytes32 entriesRoot = _wordAt(batch, 60);
        bytes32 root = activityRoot(proof.height);
        bool proven = root != 0
            && _includes(root, batch, proof.batchIndex, proof.batchCount, proof.batchPath)
            && _includes(
                entriesRoot, bytes.concat(commitment), proof.entryIndex, count, proof.entryPath
            );
        return proven ? uint32(bytes4(batch)) : 0;
    }

    /// @notice The commitment of a record whose content is revealed.
    /// @param salted The record's 16-byte salt, followed by its plaintext.
    /// @param restHash SHA-256 of all that follows the digest in the entry's body.
    function commitmentOf(bytes memory salted, bytes32 restHash) internal pure returns (bytes32) {
        return sha256(bytes.concat(sha256(salted), restHash));
    }

    /// @notice A block's activity root, or zero unless it was final before the current block.
    function activityRoot(uint64 height) internal view returns (bytes32) {
        (bool ok, bytes memory root) = System.ACTIVITY_ROOTS.staticcall(abi.encode(height));
        require(ok && root.length == 32, "this chain has no activity roots");
        return bytes32(root);
    }

    /// @dev RFC 9162, section 2.1.3.2.
    function _includes(
        bytes32 root,
        bytes memory leaf,
        uint256 index,
        uint256 size,
        bytes32[] memory path
    ) private pure returns (bool) {
        if (index >= size) return false;
        uint256 last = size - 1;
        bytes32 node = sha256(bytes.concat(hex"00", leaf));
        for (uint256 i; i < path.length; ++i) {
            if (last == 0) return false;
            if (index & 1 == 1 || index == last) {
                node = sha256(bytes.concat(hex"01", path[i], node));
                while (index & 1 == 0) (index, last) = (index >> 1, last >> 1);
            } else {
                node = sha256(bytes.concat(hex"01", node, path[i]));
            }
            (index, last) = (index >> 1, last >> 1);
        }
        return last == 0 && node == root;
    }

    function _wordAt(bytes memory data, uint256 offset) private pure returns (bytes32 word) {
        assembly ("memory-safe") {
            word := mload(add(add(data, 32), offset))
        }
    }
}

// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {LearningRecords, RecordProof} from "langedu/LearningRecords.sol";
import {RecordProofs} from "langedu/testing/RecordProofs.sol";

import {Network} from "./Network.sol";

/// @dev Larger trees are tested from Python, against the ledger's own code.
contract LearningRecordsTest is Network {
    function testFuzz_AProofNamesTheRecorderOfOneCommitment(uint32 member, bytes32 commitment)
        public
    {
        RecordProof memory proof = RecordProofs.record(member, commitment);
        vm.assertEq(LearningRecords.recorderOf(commitment, proof), member);
        vm.assertEq(LearningRecords.recorderOf(~commitment, proof), 0);
    }

    function test_AProofHoldsForItsOwnBlockOnly() public {
        RecordProof memory first = RecordProofs.record(1, "first");
        RecordProof memory second = RecordProofs.record(2, "second");
        vm.assertEq(LearningRecords.verify("first", first), 1);
        first.height = second.height;
        vm.assertEq(LearningRecords.recorderOf("first", first), 0);
        second.height += 1;
        vm.assertEq(LearningRecords.recorderOf("second", second), 0);
    }

    function testFuzz_AChangedBatchProvesNothing(uint8 offset) public {
        RecordProof memory proof = RecordProofs.record(2, "record");
        proof.batch[offset % proof.batch.length] ^= 0x01;
        vm.assertEq(LearningRecords.recorderOf("record", proof), 0);
    }
}

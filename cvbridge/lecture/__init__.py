"""The worked example and the studies of Sündüz Keleş's Stat 849 lecture on cross-validation.

Each function draws from a private stream, so the global one is left alone.
"""

from cvbridge.lecture.consistency import ConsistencyStudy, consistency_study
from cvbridge.lecture.example import WorkedExample, worked_example
from cvbridge.lecture.nested import NestedStudy, nested_study
from cvbridge.lecture.oracle import OracleStudy, oracle_study
from cvbridge.lecture.training_test import TrainingTestStudy, training_test_study

__all__ = [
    "ConsistencyStudy",
    "NestedStudy",
    "OracleStudy",
    "TrainingTestStudy",
    "WorkedExample",
    "consistency_study",
    "nested_study",
    "oracle_study",
    "training_test_study",
    "worked_example",
]

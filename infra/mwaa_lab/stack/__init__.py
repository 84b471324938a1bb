"""The CDK stack, and the constructs that also work alone in other stacks."""

from mwaa_lab.stack.airflow import Airflow
from mwaa_lab.stack.app import synth
from mwaa_lab.stack.buckets import DagBucket
from mwaa_lab.stack.lab import LabStack

__all__ = ["Airflow", "DagBucket", "LabStack", "synth"]

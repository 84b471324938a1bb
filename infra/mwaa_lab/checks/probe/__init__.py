"""The part of `check` that runs inside MWAA's Python, where Airflow is and `mwaa_lab` is not.

Its modules import only each other, Airflow and the standard library.
"""

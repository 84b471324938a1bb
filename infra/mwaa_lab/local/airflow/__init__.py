"""A real Airflow, run the way MWAA runs one from a deployed environment."""

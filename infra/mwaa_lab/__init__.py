"""Apache Airflow on AWS, or on a laptop, from one CDK app."""

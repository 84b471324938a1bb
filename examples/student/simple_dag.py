"""The lab's DAG as a student writes it, with only the edits that Airflow 3 forces.

Upload it over the project's own `simple_dag.py`:

    aws s3 sync examples/student s3://<DagsBucket>/dags

It keeps the lab's habits, the costly ones too: the whole table is held in memory, pandas guesses the types,
the index is written as a column, and a variable is read whenever the file is parsed.
"""

from datetime import datetime

import pandas as pd
from airflow.providers.amazon.aws.transfers.sql_to_s3 import SqlToS3Operator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, TaskGroup, Variable

TABLE = "orders"
BUCKET = Variable.get("s3_bucket")
# On Airflow 3 a manual run may have no logical date, and then no `ds`.
PARTITION = "{{ macros.ds_format(ds | default(dag_run.run_after | ds), '%Y-%m-%d', '%Y/%m/%d') }}"


def drop_nas_and_duplicates(source: str, target: str, ti) -> None:
    rows = pd.read_csv(source).dropna().drop_duplicates()
    rows.to_csv(target)
    ti.xcom_push(key="valid_records", value=len(rows))


def notify_valid_records(ti) -> None:
    count = ti.xcom_pull(task_ids=f"transform_{TABLE}", key="valid_records")
    print(f"Valid records in {TABLE}: {count}")


with DAG(dag_id="simple_dag", schedule="@daily", start_date=datetime(2024, 4, 1), catchup=False):
    with TaskGroup(TABLE, prefix_group_id=False) as copy_table:
        extract = SqlToS3Operator(
            task_id=f"extract_load_{TABLE}",
            sql_conn_id="mysql_connection",
            query=f"SELECT * FROM {TABLE}",
            s3_bucket=BUCKET,
            s3_key=f"bronze/{PARTITION}/{TABLE}.csv",
            replace=True,
        )
        transform = PythonOperator(
            task_id=f"transform_{TABLE}",
            python_callable=drop_nas_and_duplicates,
            op_kwargs={
                "source": f"s3://{BUCKET}/bronze/{PARTITION}/{TABLE}.csv",
                "target": f"s3://{BUCKET}/silver/{PARTITION}/{TABLE}.csv",
            },
        )
        extract >> transform

    notification = PythonOperator(task_id="notification", python_callable=notify_valid_records)

    EmptyOperator(task_id="start") >> copy_table >> notification >> EmptyOperator(task_id="end")

"""What the first `up` leaves a user with."""

import io
import os
import shutil

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

TABLES = ("orders", "payments", "customers", "products")


def test_up_prints_the_counts_and_the_address(lab):
    assert "orders 71, payments 273, customers 9, products 110" in lab.first_up.stdout
    assert "generated" in lab.first_up.stdout
    assert lab.outputs["AirflowDNS"].replace("https", "http") in lab.first_up.stdout
    assert "\x1b" not in lab.first_up.stdout + lab.first_up.stderr


@pytest.mark.parametrize("table", TABLES)
def test_the_bucket_holds_what_sql_finds_in_the_database(lab, table):
    s3, bucket = lab.client("s3"), lab.outputs["RawDataBucket"]

    def rows(zone):
        newest = s3.list_objects_v2(Bucket=bucket, Prefix=f"{zone}/{table}/")["Contents"][-1]["Key"]
        body = s3.get_object(Bucket=bucket, Key=newest)["Body"].read()
        return [tuple(row.values()) for row in pq.read_table(io.BytesIO(body)).to_pylist()]

    complete = " AND ".join(f"`{column}` IS NOT NULL" for column, *_ in lab.sql(f"SHOW COLUMNS FROM {table}"))
    assert sorted(rows("bronze")) == sorted(lab.sql(f"SELECT * FROM {table}"))
    assert sorted(rows("silver")) == sorted(lab.sql(f"SELECT * FROM {table} WHERE {complete}"))
    assert sorted(row[:-1] for row in rows("rejected")) == sorted(
        lab.sql(f"SELECT * FROM {table} WHERE NOT ({complete})")
    )


def test_a_user_logs_in_finds_everything_and_sees_a_run_go_green(lab):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no Chromium or Chrome on PATH")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        # No name but loopback's resolves, so the browser cannot reach outside this machine.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline], env=dict(os.environ))
        page = browser.new_page(locale="en-US")
        link = lab.cli("open").stdout.strip()
        address = link.partition("/pluginsv2")[0]
        page.goto(link)
        page.wait_for_url(f"{address}/")

        for path, names in {
            "dags": ["simple_dag", "grouped_tasks_dag"],
            "connections": ["mysql_connection"],
            "variables": ["s3_bucket", lab.outputs["RawDataBucket"][:20]],
        }.items():
            page.goto(f"{address}/{path}")
            for name in names:
                expect(page.get_by_text(name).first).to_be_visible()

        page.goto(f"{address}/dags/simple_dag")
        page.get_by_role("button", name="Trigger").first.click()
        page.get_by_role("dialog").get_by_role("button", name="Trigger").click()
        page.wait_for_url("**/runs/manual__*")
        run_id = page.url.partition("/runs/")[2].rstrip("/")
        header = page.get_by_role("heading", name=run_id).locator("..")
        expect(header.get_by_text("Success")).to_be_visible()

        stranger = browser.new_page()
        stranger.goto(link)  # it has been used
        expect(stranger.get_by_text("mwaa-lab open")).to_be_visible()

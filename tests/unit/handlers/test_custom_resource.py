import time
from contextlib import suppress

import pytest

from mwaa_lab.handlers.custom_resource import SECONDS_TO_ANSWER, custom_resource
from tests.support.cloudformation import Resource


def failing(message):
    def work(request):
        raise ValueError(message)

    return custom_resource(work)


def test_the_work_sees_each_step_and_its_result_is_the_attributes():
    seen = []

    def work(request):
        seen.append((request.action, request.properties, request.old_properties, request.memo))
        return {"Memo": f"size:{request.properties['Size']}"}

    resource = Resource(custom_resource(work))
    assert resource.create(Size="1").Data == {"Memo": "size:1"}
    assert resource.update(Size="2").ok
    assert resource.delete().ok
    assert seen == [
        ("Create", {"Size": "1"}, {}, ""),
        ("Update", {"Size": "2"}, {"Size": "1"}, "size:1"),
        ("Delete", {"Size": "2"}, {}, "size:1"),
    ]


def test_a_delete_succeeds_after_a_failed_create():
    resource = Resource(failing("No luck."))
    answer = resource.create()
    assert (answer.Status, answer.Reason) == ("FAILED", "No luck.")
    assert resource.delete().ok


def test_a_failed_update_keeps_the_id_so_the_delete_still_runs():
    resource = Resource(custom_resource(lambda request: None))
    resource.create()
    resource.handler = failing("Reached.")
    assert not resource.update().ok
    assert resource.delete().Reason == "Reached."


@pytest.mark.parametrize("filler", ["x", "\n", "😀"])
def test_a_long_reason_is_cut_to_fit(filler):
    assert Resource(failing("The cause. " + filler * 9000)).create().Reason.startswith("The cause. ")


def test_an_error_with_no_text_is_still_a_failure():
    assert Resource(failing("")).create().Reason == "ValueError"


def test_attributes_that_do_not_fit_fail_with_the_cause():
    answer = Resource(custom_resource(lambda request: {"Big": "x" * 5000})).create()
    assert not answer.ok
    assert "4 kB" in answer.Reason


def test_it_answers_before_lambda_stops_it_even_from_a_retry_loop():
    def work(request):
        while True:
            with suppress(Exception):
                time.sleep(60)

    answer = Resource(custom_resource(work), seconds=SECONDS_TO_ANSWER + 0.05).create()
    assert answer.Reason.startswith("Ran out of time")


def test_a_lost_answer_is_sent_again():
    assert Resource(custom_resource(lambda request: None), lost_answers=1).create().ok

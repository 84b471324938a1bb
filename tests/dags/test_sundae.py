import pytest
from airflow.sdk.exceptions import AirflowFailException

from tutorials.sundae import MENU, choose


def test_the_order_wins_even_off_the_menu():
    assert choose("topping", {"topping": "olive oil"}, "run") == "olive oil"


@pytest.mark.parametrize("order", [{}, {"cone": None}, {"cone": " "}, {"topping": "caramel"}])
def test_what_is_left_out_is_picked_from_the_whole_menu_and_again_on_a_retry(order):
    first, retry = ([choose("cone", order, f"run {number}") for number in range(40)] for _ in range(2))
    assert first == retry
    assert set(first) == set(MENU["cone"])


def test_a_mistyped_key_is_not_ignored():
    with pytest.raises(AirflowFailException, match=r"'flavor'.*'ice_cream_flavor'"):
        choose("cone", {"flavor": "mango"}, "run")

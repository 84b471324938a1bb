"""The menu of `ice_cream_sundae`, and how a choice is made from it."""

import random
from collections.abc import Mapping

from airflow.sdk.exceptions import AirflowFailException

MENU = {
    "cone": ["chocolate_waffle", "plain_waffle", "sugar", "wafer"],
    "ice_cream_flavor": ["cheesecake", "chocolate", "mango", "pistachio", "vanilla"],
    "topping": ["caramel", "hot fudge", "roasted nuts", "sprinkles", "strawberry sauce"],
}


def choose(part: str, order: Mapping[str, str | None], run_id: str) -> str:
    """What was ordered, or else a pick from the menu that depends only on the run, so a retry repeats it."""
    if unknown := sorted(order.keys() - MENU.keys()):
        raise AirflowFailException(f"The conf has {unknown}, but a sundae has only {list(MENU)}.")
    return (order.get(part) or "").strip() or random.Random(f"{run_id}/{part}").choice(MENU[part])

"""A monthly budget. Its API is global, while CloudFormation has the resource type only in some regions."""

from contextlib import suppress

import boto3

from mwaa_lab.handlers.custom_resource import Request, custom_resource

PERCENTAGES = (80, 100)


@custom_resource
def handler(request: Request) -> None:
    properties, budgets = request.properties, boto3.client("budgets")
    if budgets.meta.partition == "aws-us-gov":
        return  # GovCloud has no Budgets. Its bills go to the linked commercial account.
    # A budget holds nothing but these properties, so an update may as well make it anew.
    with suppress(budgets.exceptions.NotFoundException):
        budgets.delete_budget(AccountId=properties["Account"], BudgetName=properties["Name"])
    if request.action == "Delete":
        return
    budgets.create_budget(
        AccountId=properties["Account"],
        Budget={
            "BudgetName": properties["Name"],
            "BudgetType": "COST",
            "TimeUnit": "MONTHLY",
            "BudgetLimit": {"Amount": properties["Usd"], "Unit": "USD"},
        },
        NotificationsWithSubscribers=[
            {
                "Notification": {
                    "NotificationType": "ACTUAL",
                    "ComparisonOperator": "GREATER_THAN",
                    "Threshold": percent,
                    "ThresholdType": "PERCENTAGE",
                },
                "Subscribers": [{"SubscriptionType": "EMAIL", "Address": properties["Email"]}],
            }
            for percent in PERCENTAGES
        ],
    )

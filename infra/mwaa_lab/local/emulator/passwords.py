"""Generates a secret's password with every option of GenerateSecretString. The emulator knows only two."""

import json
from typing import Any

from ministack.services import secretsmanager
from ministack.services.cloudformation import provisioners


def install() -> None:
    provisioners._sm_secret_string = secret_string


def secret_string(properties: dict[str, Any]) -> str:
    if "GenerateSecretString" not in properties:
        return str(properties.get("SecretString", ""))
    if "SecretString" in properties:
        raise ValueError("A secret takes SecretString or GenerateSecretString, not both")
    options = properties["GenerateSecretString"]
    template, key = options.get("SecretStringTemplate"), options.get("GenerateStringKey")
    if (template is None) != (key is None):
        raise ValueError("SecretStringTemplate and GenerateStringKey must be given together")
    password = _password(options)
    return password if template is None else json.dumps(json.loads(template) | {key: password})


def _password(options: dict[str, Any]) -> str:
    """GetRandomPassword has the same options. A template may give its switches and its number as text."""
    request = {name: str(value).lower() == "true" for name, value in options.items()} | {
        "ExcludeCharacters": options.get("ExcludeCharacters", ""),
        "PasswordLength": int(options.get("PasswordLength", 32)),
    }
    status, _, body = secretsmanager._get_random_password(request)
    reply = json.loads(body)
    if status != 200:
        raise ValueError(reply["message"])
    return str(reply["RandomPassword"])

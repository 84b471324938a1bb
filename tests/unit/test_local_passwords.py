"""The passwords that local mode generates for a stack's secrets."""

import json
import string

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mwaa_lab.local.emulator.passwords import secret_string

TYPES = {
    "ExcludeLowercase": string.ascii_lowercase,
    "ExcludeUppercase": string.ascii_uppercase,
    "ExcludeNumbers": string.digits,
    "ExcludePunctuation": string.punctuation,
}
SWITCH = st.sampled_from([True, False, "true", "false"])
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys([*TYPES, "IncludeSpace", "RequireEachIncludedType"], SWITCH),
        "ExcludeCharacters": st.text(string.printable, max_size=8),
        "PasswordLength": st.integers(5, 64) | st.integers(5, 64).map(str),
    },
)


@given(OPTIONS, st.booleans())
def test_every_option_is_honoured(options, templated):
    def on(switch, default=False):
        return options.get(switch, default) in (True, "true")

    included = [set(characters) for switch, characters in TYPES.items() if not on(switch)]
    assume(included)
    template = {"SecretStringTemplate": '{"username": "me"}', "GenerateStringKey": "key"} if templated else {}
    password = secret_string({"GenerateSecretString": options | template})
    if templated:
        stored = json.loads(password)
        password = stored.pop("key")
        assert stored == {"username": "me"}

    assert len(password) == int(options.get("PasswordLength", 32))
    assert set(password) <= set(" " if on("IncludeSpace") else "").union(*included)
    assert not set(password) & set(options.get("ExcludeCharacters", ""))
    if on("RequireEachIncludedType", default=True):
        assert all(characters & set(password) for characters in included)


@pytest.mark.parametrize(
    ("properties", "says"),
    [
        ({"GenerateSecretString": dict.fromkeys(TYPES, True)}, "No characters"),
        ({"GenerateSecretString": {"PasswordLength": 3}}, "too short"),
        ({"GenerateSecretString": {"GenerateStringKey": "password"}}, "together"),
        ({"GenerateSecretString": {}, "SecretString": "mine"}, "not both"),
    ],
)
def test_impossible_options_fail_the_deploy(properties, says):
    with pytest.raises(ValueError, match=says):
        secret_string(properties)

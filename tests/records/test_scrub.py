import pytest

from ledger.records.scrub import holds_token
from ledger.records.trial import clean_fields

# Synthetic, and put together here so that no scanner takes this file for a leak.
FILLER = "Zq7" * 16
TOKENS = [
    *(start + FILLER for start in ("ghp_", "github_pat_", "glpat-", "sk-proj-", "sk_live_", "hf_")),
    *(start + FILLER for start in ("npm_", "pypi-AgE", "xoxb-", "AIza")),
    "AKIA" + "ZQ7A" * 4,
    f"eyJ{FILLER}.eyJ{FILLER}.{FILLER}",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
def test_a_token_is_scrubbed_from_every_text(token):
    fields = {"case_id": f"t[{token}]", "message": f"401 for {token}", "labels": {"a": token}}
    assert holds_token(token)
    assert token[:20] not in str(clean_fields(fields))


@pytest.mark.parametrize(
    "text",
    [
        "cannot reach postgres://app:hunter22@db/shop",
        "Authorization: Bearer hunter22hunter22hunter22",
        "GET /v1?api_key=hunter22&page=2",
        "{'password': 'hunter22'}",
        "-----BEGIN RSA " + "PRIVATE KEY-----\nhunter22",
    ],
)
def test_a_secret_is_known_by_its_surroundings(text):
    once = clean_fields({"message": text})
    assert "hunter22" not in once["message"]
    assert clean_fields(once) == once


def test_a_token_at_the_cut_leaves_no_stump():
    assert "ghp_" not in clean_fields({"message": "x " * 490 + TOKENS[0]})["message"]


def test_two_names_stay_two_cases():
    first, second = (clean_fields({"case_id": f"ghp_{letter * 36}"}) for letter in "ab")
    assert first != second


@pytest.mark.parametrize(
    "text", ["assert token == expected", "disk-usage-is-reported-for-every-mounted-volume"]
)
def test_ordinary_text_is_left_alone(text):
    fields = {"case_id": text, "message": text, "params": {"max_token": "4096"}}
    assert clean_fields(fields) == fields

"""Keeps a GitHub Actions job signed in to Anthropic. The workflow runs it once, then with --renew in the background.

GitHub's identity token can be exchanged only once, for a token that lasts about ten minutes. So one process renews
it, in a profile that the SDK reads again in every process: the judge's, and each of the agent's.
"""

import json
import sys
import time
from os import environ
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.request import Request, urlopen

import anthropic

PAUSE_AFTER_FAILURE = 10.0


def sign_in() -> float:
    """Returns the seconds until it should be done again."""
    exchange = anthropic.WorkloadIdentityCredentials(
        identity_token_provider=_identity_token,
        federation_rule_id=environ["RULE"],
        organization_id=environ["ORGANIZATION"],
        service_account_id=environ["ACCOUNT"] or None,
        workspace_id=environ["WORKSPACE"] or None,
    )
    granted = exchange()
    profile = {
        "configs": {"authentication": {"type": "user_oauth"}},
        "credentials": {"access_token": granted.token, "expires_at": granted.expires_at},
    }
    for part, content in profile.items():
        path = Path(environ["ANTHROPIC_CONFIG_DIR"], part, "default.json")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Such a file is its owner's alone, as the SDK requires.
        with NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            json.dump(content, draft)
        Path(draft.name).replace(path)
    return max(((granted.expires_at or 0) - time.time()) / 3, PAUSE_AFTER_FAILURE)


def renew() -> None:
    while True:
        try:
            pause = sign_in()
        except (OSError, ValueError, LookupError, anthropic.AnthropicError) as error:
            print(f"The token was not renewed: {type(error).__name__}", file=sys.stderr, flush=True)
            pause = PAUSE_AFTER_FAILURE
        time.sleep(pause)


def _identity_token() -> str:
    request = Request(
        environ["ACTIONS_ID_TOKEN_REQUEST_URL"] + "&audience=https://api.anthropic.com",
        headers={"Authorization": "Bearer " + environ["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]},
    )
    with urlopen(request, timeout=30) as reply:
        return str(json.load(reply)["value"])


if __name__ == "__main__":
    if "--renew" in sys.argv:
        renew()
    else:
        sign_in()

"""Signs Codex in with a key from the environment, which it does not use by itself."""

import tomllib
from collections.abc import Mapping
from typing import Any

from sessions_app.agents.programs import CODEX

USUAL_ADDRESS = "https://api.openai.com/v1"


def authentication(environment: Mapping[str, str]) -> dict[str, Any] | None:
    """Returns the parameters for `authenticate`, or None without a key."""
    key = environment.get("CODEX_API_KEY") or environment.get("OPENAI_API_KEY")
    if not key:
        return None
    gateway = {"baseUrl": _address(environment), "headers": {"Authorization": f"Bearer {key.strip()}"}}
    # The method `api-key` would write the key to `auth.json`, as the sign-in of the person's own Codex too.
    return {"methodId": "gateway", "_meta": {"gateway": gateway}}


def _address(environment: Mapping[str, str]) -> str:
    """Codex has already read the config by now, so it is well formed."""
    (state,) = CODEX.state
    config = tomllib.loads(state.read("config.toml", environment))
    provider = config.get("model_providers", {}).get(config.get("model_provider"), {})
    named = provider.get("base_url") or config.get("openai_base_url") or environment.get("OPENAI_BASE_URL")
    return named or USUAL_ADDRESS

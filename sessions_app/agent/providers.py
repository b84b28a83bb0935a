"""Each provider's library takes about a second to import, so only the one in use is loaded."""

from functools import lru_cache

from pydantic_ai.models import Model
from pydantic_ai.profiles.openai import OpenAIModelProfile

from sessions_app.agent.choices import TOUR_KEY, Connection, Provider

# Without this, a stream that was cut off passes for a whole reply.
WHOLE_STREAMS = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


@lru_cache(maxsize=16)
def model_for(connection: Connection) -> Model:
    name, url = connection.name, connection.base_url or None
    # Given no key, the OpenAI client would send OPENAI_API_KEY to somebody else's server.
    key = connection.api_key or "none"
    if connection.provider == TOUR_KEY:
        from sessions_app.agent.tour import scripted_model

        return scripted_model(name)
    if connection.provider == Provider.ANTHROPIC:
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url))
    if connection.provider == Provider.GOOGLE:
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=key, base_url=url))
    if connection.provider == Provider.DEEPSEEK:
        from pydantic_ai.models.deepseek import DeepSeekChatModel
        from pydantic_ai.providers.deepseek import DeepSeekProvider

        return DeepSeekChatModel(name, provider=DeepSeekProvider(api_key=key, base_url=url), profile=WHOLE_STREAMS)
    if connection.provider == Provider.OPENROUTER:
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel(name, provider=OpenRouterProvider(api_key=key, base_url=url), profile=WHOLE_STREAMS)
    if connection.provider == Provider.OLLAMA:
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaModel(name, provider=OllamaProvider(api_key=key, base_url=url), profile=WHOLE_STREAMS)

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(api_key=key, base_url=url)
    if connection.provider == Provider.OPENAI:
        return OpenAIResponsesModel(name, provider=provider)
    return OpenAIChatModel(name, provider=provider, profile=WHOLE_STREAMS)

"""What a model can take: by its settings, by what its server says, and by what it has refused."""

from pydantic_ai.models import Model

from sessions_app.agents.llm import learned_limits
from sessions_app.agents.llm.local_servers import Program, Serving
from sessions_app.executors import in_database
from sessions_app.models import LanguageModel, ModelLimits

Feature = ModelLimits.Feature
ASSUMED_WINDOW = 128_000


class Capabilities:
    def __init__(self, settings: LanguageModel, model: Model) -> None:
        """Reads the database, so it belongs on a thread."""
        learned = learned_limits.of(settings)
        self._settings = settings
        self.program: Program | None = None
        self.stated_window = settings.context_window
        """As the person or the server gave it. Unlike `window`, it is never a guess."""
        self.window = settings.context_window or model.context_window or ASSUMED_WINDOW
        if learned.window:
            self.window = min(self.window, learned.window)
        self.refused = {Feature(feature) for feature in learned.refused}
        if not model.profile.get("supports_image_input", True):
            self.refused.add(Feature.PICTURES)

    def heed(self, serving: Serving) -> None:
        self.program = serving.program
        if serving.window:
            self.window = min(serving.window, self._settings.context_window or serving.window)
            self.stated_window = self.window
        if serving.sees_pictures:
            self.refused.discard(Feature.PICTURES)
        elif serving.sees_pictures is False:
            self.refused.add(Feature.PICTURES)

    @property
    def window_remedy(self) -> str:
        if self.program and self.stated_window != self._settings.context_window:
            return f"To raise it, {self.program.how_to_raise_window}."
        return "Pick a model with a larger window, or correct this one's in Settings or ODA_CONTEXT_WINDOW."

    async def remember_window(self, window: int) -> None:
        await in_database(learned_limits.remember, self._settings, window=window)

    async def remember_refusal(self, feature: Feature) -> None:
        self.refused.add(feature)
        await in_database(learned_limits.remember, self._settings, refused=feature)

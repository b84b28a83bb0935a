from django.apps import AppConfig
from django.core import checks


class SessionsConfig(AppConfig):
    name = "sessions_app"
    verbose_name = "Chats"

    def ready(self) -> None:
        from sessions_app.checks import check_git, check_model, check_sandbox

        for check in (check_git, check_sandbox, check_model):
            checks.register(check, "oda")

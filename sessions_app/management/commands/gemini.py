from sessions_app.management.agent_command import AgentCommand


class Command(AgentCommand):
    name = "gemini"

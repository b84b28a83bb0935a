from sessions_app.models import LanguageModel
from tests.support.model_server import Failure


def test_check_says_of_each_model_whether_it_answers(command, model):
    working = command("check", "--tag", "oda")
    assert (working.code, "Model scripted: answers." in working.stdout, len(model.requests)) == (0, True, 1)

    model.will(Failure(401, "Invalid key"))
    LanguageModel.objects.create(provider="anthropic", name="keyless")
    LanguageModel.objects.create(provider="acp", name="no-such-agent")
    done = command("check", "--tag", "oda")
    assert (done.code, "no issues" in done.stdout) == (1, False)
    assert "Oda cannot use scripted, keyless, no-such-agent" in done.stderr
    for fix in ("refused the API key", "set ANTHROPIC_API_KEY", "no-such-agent was not found"):
        assert fix in done.stdout

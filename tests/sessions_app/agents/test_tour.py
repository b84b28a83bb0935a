"""The tour's scripted model. tests/browser/test_first_run.py plays every stop."""

from pydantic_ai import messages as ai

from sessions_app.agents.frames import FROM_ODA
from sessions_app.agents.tour.model import _next_reply
from sessions_app.agents.tour.tour_script import JOB_ENDED, stop_for

JOB_REPORT = f"{FROM_ODA}Job 1 (Count in the background) is finished."


def told(text):
    return ai.ModelRequest([ai.UserPromptPart(text)])


def test_a_jobs_end_is_acknowledged_without_repeating_the_answer():
    calls, answer = stop_for("Write a price report").replies
    working = [told("Write a price report"), ai.ModelResponse([ai.ToolCallPart("bash")])]
    assert _next_reply([*working, told(JOB_REPORT)]) == answer
    answered = [*working, ai.ModelResponse([ai.TextPart(answer.text)])]
    assert _next_reply([*answered, told(JOB_REPORT)]) == JOB_ENDED
    assert _next_reply([*answered, told("Write a price report")]) == calls

from datetime import timedelta

from django.db.models import F

from sessions_app.models import Account, DailyUsage


def limit(user, **limits):
    Account.objects.filter(pk=Account.of(user).pk).update(**limits)


def test_a_turn_past_the_limit_is_refused_until_one_ends(chat, make_chat, owner, outsider, folder, model):
    limit(owner, max_running_turns=1)
    second, thinking = make_chat(owner, folder), model.will_hang()
    chat.start("First")
    thinking.wait()
    assert "limit of running turns (1)" in second.refusal("send", 1, text="Second")
    assert make_chat(outsider, None).send("Not their limit").state == "completed"
    chat.stop()
    assert second.send("Second").state == "completed"


def test_a_helper_does_not_count_as_another_turn(chat, owner):
    limit(owner, max_running_turns=1)
    assert chat.call("subagent", description="Help", prompt="Say hello").state == "settled"


def test_used_up_tokens_end_the_turn_and_come_back_only_the_next_day(chat, make_chat, owner, folder, model):
    limit(owner, max_tokens_a_day=1)
    model.will_call("write", file_path="late.txt", content="")
    assert "tokens for today" in chat.send("Write").error
    assert not (folder / "late.txt").exists()

    chat.post("delete")
    fresh = make_chat(owner, folder)
    assert "tokens for today" in fresh.refusal("send", 1, text="Again")
    DailyUsage.objects.update(day=F("day") - timedelta(days=1))
    assert fresh.send("Again").state == "completed"

"""The routes that act. Their docstrings are part of openapi.json."""

from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from review_app.errors import Refusal
from sessions_app.actions import new_chats
from sessions_app.actions.conversation import approvals, chats, planning, queue
from sessions_app.actions.conversation.export import Json
from sessions_app.actions.git import commits, runs
from sessions_app.actions.rewinding import versions
from sessions_app.actions.schedules import starting
from sessions_app.actions.setup import api_tokens
from sessions_app.actions.worktrees import applying
from sessions_app.api import schemas
from sessions_app.api.base import post, token_of
from sessions_app.api.reading import link_to
from sessions_app.models import Approval, GitRun, Session
from sessions_app.pages import json_outcomes
from sessions_app.tools.planning import ask_user_question, exit_plan_mode
from sessions_app.views.access import account_of, chat_for
from sessions_app.views.schedules.tasks import task_for

ANY_TEXT = {"content": {"text/plain": {"schema": {"type": "string"}}}}


def _chat_to_act_in(request: HttpRequest, chat_id: UUID) -> Session:
    chat = chat_for(request, chat_id)
    api_tokens.check_chat(token_of(request), chat)
    return chat


@post("chats", schemas.Link, 201)
def start_chat(request: HttpRequest, body: schemas.NewChat) -> Json:
    """Starts a chat, and answers while its first turn runs."""
    api_tokens.check_new_chat(token_of(request), body.workspace, body.mode)
    chat = new_chats.start(
        account_of(request), body.workspace, body.prompt, mode=body.mode, model=body.model, in_worktree=body.worktree
    )
    return link_to(request, chat)


@post("chats/{uuid:chat_id}/messages", schemas.Link, 202)
def send_message(request: HttpRequest, chat_id: UUID, body: schemas.Message) -> Json:
    """Starts a turn, or queues the message behind the running one."""
    chat = _chat_to_act_in(request, chat_id)
    queue.send(chat, chat.current_version(), body.prompt, steering=body.steer, own_comments=[])
    return link_to(request, chat)


@post("chats/{uuid:chat_id}/stop", schemas.Link, 202)
def stop(request: HttpRequest, chat_id: UUID) -> Json:
    """Asks the running turn to stop, and pauses the queue."""
    chat = chat_for(request, chat_id)
    chats.stop(chat)
    return link_to(request, chat)


@post("chats/{uuid:chat_id}/approvals/{int:approval_id}", schemas.Link)
def answer_approval(request: HttpRequest, chat_id: UUID, approval_id: int, body: schemas.Answer) -> Json:
    """Answers an approval, a plan or the agent's questions. The first answer wins."""
    chat = _chat_to_act_in(request, chat_id)
    approval = get_object_or_404(Approval, pk=approval_id, step__turn__session=chat)
    api_tokens.check_answer(token_of(request), chat, approval, body.answer)
    match body.answer, approval.step.tool:
        case Approval.Answer.ALLOW, exit_plan_mode.TOOL.name:
            planning.approve_plan(chat, approval, body.instructions)
        case Approval.Answer.ALLOW, ask_user_question.TOOL.name:
            planning.answer_questions(chat, approval, [planning.Reply((), words) for words in body.replies])
        case Approval.Answer.ALLOW, _ if body.option is not None:
            approvals.choose_option(chat, approval, str(body.option))
        case _:
            approvals.answer(chat, approval, body.answer, body.instructions)
    return link_to(request, chat)


@post("chats/{uuid:chat_id}/rewind", schemas.Rewound)
def rewind(request: HttpRequest, chat_id: UUID, body: schemas.Rewind) -> Json:
    """Cuts a version from just before a turn, and can put the files back."""
    viewed = _chat_to_act_in(request, chat_id).current_version()
    if body.commands and not body.restore:
        raise Refusal('"commands" is part of a restore. Add "restore": true.')
    at = versions.point(viewed, viewed.turn_numbered(body.turn))
    version, report, warnings = versions.rewind_unasked(at, restore=body.restore, commands=body.commands)
    cut = {"chat": str(chat_id), "version": version.number, "prompt": at.prompt.text, "warnings": warnings}
    return cut | json_outcomes.of_report(report)


@post("chats/{uuid:chat_id}/apply", schemas.Report)
def apply(request: HttpRequest, chat_id: UUID) -> Json:
    """Brings a worktree chat's changes into the workspace's folder. On a conflict it writes nothing."""
    return json_outcomes.of_report(applying.apply(_chat_to_act_in(request, chat_id).current_version()))


@post("chats/{uuid:chat_id}/commit", schemas.Committed)
def commit(request: HttpRequest, chat_id: UUID, body: schemas.NewCommit) -> Json:
    """Commits the chat's changes, and answers once git and its hooks are done."""
    run = runs.begin(_chat_to_act_in(request, chat_id), GitRun.Kind.COMMIT, message=body.message)
    with runs.carried_out(run) as progress:
        return json_outcomes.of_commit(commits.commit(progress, [commits.EVERYTHING] if body.all else None))


@post("schedules/{int:task_id}/run", schemas.Link, 201, requestBody=ANY_TEXT)
def run_task(request: HttpRequest, task_id: int) -> Json:
    """Runs a scheduled task now. The model gets the body, of any type, as a stranger's text."""
    turn = starting.run_now(task_for(request, task_id), strangers_text=request.body.decode(errors="replace"))
    return link_to(request, turn.session)

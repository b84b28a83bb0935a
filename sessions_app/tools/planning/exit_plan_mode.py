from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import BaseModel, Field

from review_app.errors import Refusal
from sessions_app.models import Approval
from sessions_app.tools.base import Card, Result, Tool, TurnContext

TITLE_CHARACTERS = 120
NOBODY_CAN_APPROVE = (
    "Nobody can approve a plan in this run, so the chat stays Read Only. Give the plan as your answer, and end there."
)


class Arguments(BaseModel, str_strip_whitespace=True):
    plan: str = Field(min_length=1, max_length=100_000)


@dataclass(frozen=True)
class PlanCard(Card):
    title: str = ""
    outcome: str = ""
    comments: str = ""
    plan: str = ""
    """Not stored, since the call holds it."""

    def completed(self, arguments: dict[str, Any]) -> Self:
        return replace(self, plan=arguments["plan"])

    @property
    def row_title(self) -> str:
        return f"{self.outcome} · {self.title}" if self.outcome else self.title

    @property
    def text_to_copy(self) -> str:
        return self.plan


def intent(arguments: Arguments) -> PlanCard:
    first_line = arguments.plan.partition("\n")[0].lstrip("# ")
    return PlanCard(first_line[:TITLE_CHARACTERS])


async def run(context: TurnContext, arguments: Arguments) -> Result:
    if not context.chat.is_planning:
        raise Refusal("this chat is no longer planning, so there is nothing to approve; go on with the work")
    card = intent(arguments)
    approval = await context.consult("have its plan approved")
    if approval is None:
        return Result(NOBODY_CAN_APPROVE, replace(card, outcome="Nobody could approve"))
    if approval.answer == Approval.Answer.ALLOW:
        outcome = "Approved"
        text = f"The user approved the plan, and the access mode is now {context.chat.mode}. Carry it out."
    else:
        outcome = "Sent back"
        text = "The user has not approved the plan. Revise it, and call exit_plan_mode again."
    if approval.instructions:
        text += f"\n\nThe user's comments:\n{approval.instructions}"
    return Result(text, replace(card, outcome=outcome, comments=approval.instructions))


TOOL = Tool(
    name="exit_plan_mode",
    description="Show the user your finished plan, in Markdown. Their approval ends Read Only.",
    arguments=Arguments,
    run=run,
    verb="Plan",
    icon="map",
    template="cards/plan.html",
    waiting_template="steps/plan.html",
    card=PlanCard,
    intent=intent,
    offered=lambda chat, account: chat.is_planning and chat.parent_id is None,
)

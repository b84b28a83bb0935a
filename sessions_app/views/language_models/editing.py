"""The dialog in which trusted accounts add, test, change and delete models."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from sessions_app import runtime
from sessions_app.actions.setup import connections, language_models
from sessions_app.agents import choices
from sessions_app.agents.llm import learned_limits
from sessions_app.models import LanguageModel
from sessions_app.views.access import require_trusted
from sessions_app.views.forms import require_valid
from sessions_app.views.language_models.forms import LanguageModelForm, ProviderForm
from sessions_app.views.responses import go_to


@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if request.method == "GET":
        form = LanguageModelForm(instance=_model_for(request, pk))
        presets = {provider: vars(preset) for provider, preset in choices.PRESETS.items()}
        return render(request, "settings/models/edit.html", {"form": form, "presets": presets, "label": _label(pk)})
    _as_typed(request, pk, LanguageModelForm).save()
    return go_to(request, request.htmx.current_url_abs_path or reverse("settings"))  # type: ignore[attr-defined]


@require_POST
def try_connection(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    outcome = runtime.wait_for(connections.test(_as_typed(request, pk, LanguageModelForm)))
    return render(request, "settings/models/edit.html#tested", {"outcome": outcome})


@require_POST
def list_names(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    names = runtime.wait_for(connections.model_names(_as_typed(request, pk, ProviderForm)))
    return render(request, "settings/models/edit.html#names", {"names": names})


@require_http_methods(["GET", "POST"])
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    model = _model_for(request, pk)
    if request.method == "GET":
        chats = language_models.chats_using(model).filter(parent=None).count()
        return render(request, "settings/models/delete.html", {"model": model, "label": _label(pk), "chats": chats})
    language_models.delete(model)
    return go_to(request, reverse("settings"))


@require_POST
def forget_limits(request: HttpRequest) -> HttpResponse:
    require_trusted(request)
    for choice in choices.available():
        if choice.key == request.POST.get("model"):
            learned_limits.forget(choice.model)
    return go_to(request, reverse("settings"))


def _label(pk: int | None) -> str:
    return choices.require(str(pk)).label if pk else ""


def _model_for(request: HttpRequest, pk: int | None) -> LanguageModel:
    require_trusted(request)
    if pk is None:
        return LanguageModel()
    return get_object_or_404(LanguageModel, pk=pk)


def _as_typed(request: HttpRequest, pk: int | None, form_class: type[ProviderForm]) -> LanguageModel:
    """Not saved yet."""
    form = form_class(request.POST, instance=_model_for(request, pk))
    require_valid(form)
    typed: LanguageModel = form.save(commit=False)
    return typed

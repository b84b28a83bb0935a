"""The one form of the API's refusals. This loads with the server, so it does not import django-ninja."""

from django.http import JsonResponse

USUAL = {
    400: ("bad-request", "Oda cannot read this request, or does not answer to the host that it names."),
    401: ("unauthorized", ""),
    404: ("not-found", "There is no such thing for this account. Check the address against openapi.json."),
    405: ("method-not-allowed", "This address does not take that method. The Allow header lists those that it takes."),
    413: ("too-large", ""),
    503: ("unavailable", ""),
    507: ("unavailable", ""),
}
UNEXPECTED = ("unexpected", "Oda met an unexpected problem. Its log has the details.")


def problem(status: int, message: str = "", code: str = "") -> JsonResponse:
    usual_code, usual_message = USUAL.get(status, UNEXPECTED)
    return JsonResponse({"code": code or usual_code, "message": message or usual_message}, status=status)

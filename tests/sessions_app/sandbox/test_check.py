from io import StringIO

from django.core.management import call_command


def test_check_names_the_sandbox_and_what_landlock_cannot_protect(backend, db):
    printed = StringIO()
    call_command("check", "--tag", "oda", stdout=printed, stderr=StringIO())
    assert f"sandbox: {backend}" in printed.getvalue().lower()
    assert (".git/hooks" in printed.getvalue()) == (backend == "landlock")

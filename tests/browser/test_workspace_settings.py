from playwright.sync_api import expect

from sessions_app.models import Approval

FULL = {"sandbox_permissions": "danger-full-access", "justification": "The report belongs there."}


def test_folded_instructions_are_not_sent_and_an_allowed_folder_can_be_taken_back(page, chat, model, scratch):
    model.will_call_all(*(("write", {"file_path": f"../out/{name}", "content": "x", **FULL}) for name in "ab"))
    chat.start("Go")
    fold = page.get_by_role("button", name="Reject with instructions")
    fold.click()
    page.get_by_label("What Oda should do instead").fill("Second thoughts")
    fold.click()
    page.get_by_role("button", name="Reject", exact=True).click()
    expect(page.locator(".approval code")).to_contain_text("out/b")
    page.get_by_role("button", name="Always allow in this workspace").click()
    chat.wait()
    assert list(Approval.objects.order_by("pk").values_list("answer", "instructions")) == [
        ("reject", ""),
        ("always", ""),
    ]

    page.get_by_role("link", name="Settings", exact=True).click()
    page.get_by_role("link", name="Settings of ws").click()
    page.get_by_label("Variable's name").fill("TWO WORDS")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="A variable's name needs")).to_be_visible()
    page.get_by_label("Variable's name").fill("GREETING")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Remove GREETING")).to_be_visible()
    page.get_by_role("button", name=f"Remove {scratch}/out").click()
    expect(page.get_by_text(f"{scratch}/out")).to_have_count(0)

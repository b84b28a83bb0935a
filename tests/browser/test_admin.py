from playwright.sync_api import expect


def test_the_admin_sites_scripts_and_styles_pass_the_content_security_policy(page, chat, server):
    chat.call("write", file_path="new.txt", content="fresh line\n")
    page.goto(f"{server.url}/admin/auth/user/add/")
    page.get_by_role("button", name="Add another Workspace").click()
    expect(page.locator("#id_workspaces-1-path")).to_be_visible()
    page.get_by_role("link", name="Turns", exact=True).click()
    page.get_by_role("link", name="Turn 1", exact=True).click()
    expect(page.locator("ins", has_text="fresh line")).to_have_css("white-space", "pre")

from PIL import Image
from playwright.sync_api import expect

FILLER = "A line.\n\n" * 60


def test_links_lead_to_headings_and_a_picture_is_shown(page, chat, model, folder):
    (folder / "docs").mkdir()
    Image.new("RGB", (1600, 500), "teal").save(folder / "docs" / "chart.png")
    (folder / "docs" / "guide.md").write_text(
        f"# Guide\n![Chart](chart.png)\n\n{FILLER}## Set up\n[Top](#guide)\n\n{FILLER}"
    )
    model.will_say(
        f"## Main\nOpen http://localhost:5173.\n\n{FILLER}"
        "![Sales](docs/chart.png)\n\n[Up](#main) [Read on](docs/guide.md#set-up)"
    )
    chat.send("Show me")
    page.reload()
    expect(page.get_by_alt_text("Sales")).to_have_js_property("naturalWidth", 1600)
    expect(page.get_by_alt_text("Sales")).to_have_attribute("height", "500")
    expect(page.get_by_role("link", name="Read on")).to_be_in_viewport()

    page.get_by_role("link", name="Read on").click()
    expect(page.get_by_role("heading", name="Set up")).to_be_in_viewport()
    page.get_by_role("link", name="Top", exact=True).click()
    expect(page.get_by_alt_text("Chart")).to_be_in_viewport()

    page.get_by_role("link", name="Up", exact=True).click()
    expect(page.get_by_role("heading", name="Main")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("heading", name="Guide")).to_be_visible()

import re
from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect

from review_app.recording import retention
from tests.browser.holding import HeldRequests
from tests.browser.panel import (
    button,
    card_row,
    current_file,
    expect_accessible,
    expect_file,
    open_review,
    pane,
    pick_in_menu,
)
from tests.support.reviewing import commit, numbered, turn_changing


def test_columns_scroll_together_and_context_opens(page, chat, model, folder):
    commit(folder, {"a.py": numbered(40, n20=f"old = '{'x' * 200}'")})
    turn_changing(chat, model, folder, {"a.py": numbered(40, n20=f"new = '{'x' * 200}'")})
    review = open_review(page, "a.py")
    words = review.locator("mark")
    expect(words).to_have_text(["old", "new"])
    before = [word.bounding_box()["x"] for word in words.all()]
    review.locator("ins").hover()
    page.mouse.wheel(120, 0)
    expect(review.locator("ins")).to_have_css("margin-left", "-120px")
    assert [word.bounding_box()["x"] + 120 for word in words.all()] == pytest.approx(before)
    button(review, "Enable line wrap").click()
    assert review.locator("ins").bounding_box()["height"] > 60
    button(review, "16 unchanged lines").click()
    expect(review.locator(".line").first).to_have_text("line 1")


LOWEST_CONTRAST = """diff => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (name) => {
    pen.fillStyle = getComputedStyle(diff).getPropertyValue(`--${name}`);
    pen.fillRect(0, 0, 1, 1);
    const bytes = [...pen.getImageData(0, 0, 1, 1).data];
    const [red, green, blue] = bytes.map((byte) => ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const inks = ["text", "keyword", "string", "constant", "name", "type", "comment"].map(luminance);
  const tints = ["bg", "bg-soft", "tint", "added-bg", "removed-bg", "added-words", "removed-words"].map(luminance);
  return Math.min(...inks.flatMap((ink) => tints.map((tint) => Math.max(ink / tint, tint / ink))));
}"""


def test_syntax_colours_are_readable_on_every_tint(page, chat, model, folder):
    commit(folder, {"a.js": "let x = /hidden/;\n"})
    turn_changing(chat, model, folder, {"a.js": "const x = /visible/;\n"})
    review = open_review(page, "a.js")
    expect(review.locator("mark .kd")).to_have_text(["let", "const"])
    assert review.locator("ins mark .sr").bounding_box()["width"] > 40
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        assert review.locator(".diff").evaluate(LOWEST_CONTRAST) >= 4.5
        expect_accessible(page)


def test_long_comparison_gets_its_rest_and_its_colour(page, chat, model, folder):
    turn_changing(chat, model, folder, {"a.py": "value = 1\n" * 5001})
    review = open_review(page, "a.py")
    expect(review).to_contain_text("Showing the first 5000 lines")
    expect(review.locator("ins .mi")).to_have_count(5000)
    expect(review.get_by_text("Reading changes…")).to_have_count(0)


def test_switching_the_view_keeps_the_readers_place(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(800)})
    turn_changing(chat, model, folder, {"a.txt": numbered(800, **{f"n{line}": "new" for line in range(1, 800, 4)})})
    review = open_review(page, "a.txt")
    line = review.locator('.num[data-new="700"]')
    line.evaluate("line => line.scrollIntoView()")
    button(review, "Switch to unified view").click()
    expect(review.locator(".unified")).to_be_visible()
    expect(line).to_be_in_viewport()


def test_review_says_what_it_cannot_show(page, chat, model, folder):
    turn = turn_changing(chat, model, folder, {"README.md": None, "logo.bin": b"\0"})
    comparison = HeldRequests(page, "**/entries/*/review/**")
    card_row(page, "README.md").click()
    review = pane(page)
    expect(review).to_have_text("Reading changes…")
    comparison.fail()
    expect(review).to_contain_text("Could not read the changes")
    button(review, "Retry").click()
    expect(review).to_contain_text("Deleted in this turn")
    review.get_by_label("Choose the file to review").select_option(index=1)
    expect(review).to_contain_text("Binary file; changes cannot be shown")
    retention.retire([turn.change_set])
    page.reload()
    pick_in_menu(review, "Previous file")
    expect(review).to_contain_text("The contents of this turn’s changes are no longer available")


def test_keys_walk_changes_and_files_and_viewed_marks_last(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(30)})
    turn_changing(chat, model, folder, {"a.txt": numbered(30, n5="five", n25="later"), "b.txt": "b\n"})
    review = open_review(page, "a.txt")
    current = review.locator(".hunk-bar:focus + .row ins")
    for key, line in ("j", "five"), ("j", "later"), ("j", "b"), ("k", "later"), ("k", "five"):
        page.keyboard.press(key)
        expect(current).to_have_text(line)
    page.keyboard.press("v")
    page.keyboard.press("n")
    expect_file(page, "b.txt")
    expect(current_file(page).get_by_label("Viewed")).not_to_be_checked()
    page.reload()
    expect(review).to_contain_text("1 of 2 viewed")
    review.press("p")
    expect(current_file(page).get_by_label("Viewed")).to_be_checked()


def test_files_stand_in_one_scroll_and_are_read_as_they_near_the_view(page, chat, model, folder):
    long_files = {f"f{number:02}": numbered(150) for number in range(12)}
    turn_changing(chat, model, folder, long_files | {f"z{number:03}": "z\n" for number in range(489)})
    review = open_review(page, "f00")
    sections = review.locator(".file-section")
    expect(sections).to_have_count(500)
    expect(sections.nth(5).locator("ins")).to_have_count(0)

    review.get_by_label("Choose the file to review").select_option(index=8)
    expect(sections.nth(7).locator("ins")).to_have_count(150)
    expect_file(page, "f08")
    expect(current_file(page).locator("ins").first).to_be_in_viewport()
    expect(sections.nth(5).locator("ins")).to_have_count(0)

    current_file(page).locator("ins").first.hover()
    page.mouse.wheel(0, -300)
    expect_file(page, "f07")
    expect(current_file(page).get_by_label("Viewed")).to_be_in_viewport()
    expect(current_file(page).locator("ins").last).to_be_in_viewport()
    expect(page).to_have_url(re.compile(sections.nth(7).get_attribute("data-key")))

    sections.nth(8).locator(".diff").evaluate("diff => diff.dataset.earlier = ''")
    button(review, "Switch to unified view").click()
    expect(sections.nth(8).locator(".diff:not([data-earlier])")).to_have_count(1)
    expect_file(page, "f07")
    button(review, "File tree").click()
    review.get_by_label("Filter files").fill("z488")
    expect(review.locator(".tree-file")).to_have_count(1)
    review.locator(".tree-file").click()
    expect_file(page, "z488")


def test_tree_of_a_large_turn_can_be_filtered(page, chat, model, folder):
    turn_changing(chat, model, folder, {f"{part}/{number}.txt": "x" for part in ("docs", "src") for number in range(5)})
    review = open_review(page, "docs/0.txt")
    page.keyboard.press("f")
    expect(review.locator(".tree-file:visible")).to_have_count(10)
    expect_accessible(page)
    page.keyboard.type("src/3")
    expect(review.locator(".tree-file")).to_have_count(1)
    page.keyboard.press("Enter")
    expect_file(page, "src/3.txt")


def test_range_whitespace_and_patch(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(20)})
    turn_changing(chat, model, folder, {"a.txt": numbered(20, n2="  line 2")})
    turn_changing(chat, model, folder, {"a.txt": numbered(20, n2="  line 2", n15="new")})
    expect(page.locator(".changes")).to_have_count(2)
    review = open_review(page, "a.txt")
    review.get_by_label("Turns to review").select_option(label="All turns of this version")
    expect(page.get_by_role("tab")).to_have_text(["Review · turns 1–2"])
    expect(review.locator("ins")).to_have_text(["  line 2", "new"])
    pick_in_menu(review, "Ignore whitespace")
    expect(review.locator("ins")).to_have_text(["new"])
    with page.expect_download() as download:
        pick_in_menu(review, "Download patch")
    assert download.value.suggested_filename == "oda-turns-1-2.patch"
    assert "\n+  line 2\n" in download.value.path().read_text()


CHARACTERS_IN_VIEW = """line => {
  const text = document.createRange();
  text.selectNodeContents(line);
  return line.clientWidth / (text.getBoundingClientRect().width / line.textContent.length);
}"""


def test_each_side_shows_80_characters_and_the_tree_opens_over_them(page, chat, model, folder):
    commit(folder, {f"{number}.txt": numbered(200, n150="o" * 80) for number in range(8)})
    files = {f"{number}.txt": numbered(200, n150="n" * 80) for number in range(8)}
    turn_changing(chat, model, folder, files | {"new.txt": "n" * 80})
    review = open_review(page, "0.txt")
    button(review, "File tree").click()
    for side in "del", "ins":
        assert current_file(page).locator(side).evaluate(CHARACTERS_IN_VIEW) >= 80
    review.locator(".tree-file", has_text="new.txt").click()
    expect(review.locator(".tree")).to_be_hidden()
    assert current_file(page).locator("ins").evaluate(CHARACTERS_IN_VIEW) >= 140
    button(review, "File tree").click()
    page.keyboard.press("Escape")
    expect(review.locator(".tree")).to_be_hidden()
    expect(review).to_be_visible()


def test_a_review_starts_unified_without_room_or_by_the_setting(page, chat, model, folder, server):
    turn_changing(chat, model, folder, {"README.md": "# Changed\n"})
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(open_review(page, "README.md").locator(".unified")).to_be_visible()
    button(page, "Close Review · turn 1").click()
    page.set_viewport_size({"width": 1440, "height": 900})
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Start new reviews unified").check()
    page.get_by_label("Wrap long lines in new reviews").check()
    page.go_back()
    expect(open_review(page, "README.md").locator(".wrapped .unified")).to_be_visible()


def test_pictures_moved_blocks_and_folded_files(page, chat, model, folder):
    def picture(width):
        Image.new("RGB", (width, 8)).save(data := BytesIO(), "png")
        return data.getvalue()

    block = "def total(prices):\n    amount = sum(prices)\n    return round(amount, 2)\n"
    commit(folder, {"a.py": block + numbered(9), "logo.png": picture(8), "uv.lock": "one\n"})
    turn_changing(chat, model, folder, {"a.py": numbered(9) + block, "logo.png": picture(16), "uv.lock": "two\n"})
    review = open_review(page, "a.py")
    expect(review.locator(".num.moved")).to_have_count(6)
    expect(review.locator("ins[data-moved]")).to_have_attribute("data-moved", "Moved from line 1")
    expect(review.get_by_alt_text("logo.png before the change")).to_have_js_property("naturalWidth", 8)
    expect(review.get_by_alt_text("logo.png after the change")).to_have_js_property("naturalWidth", 16)
    expect_accessible(page)
    button(review, "Lock file · Show changes").click()
    expect(review.locator("ins").last).to_have_text("two")

def add_skill(place, name, text):
    (place / name).mkdir(parents=True)
    (place / name / "SKILL.md").write_bytes(text.encode())


def test_agents_md_is_preferred_to_claude_md(chat, model, folder):
    (folder / "CLAUDE.md").write_text("Use tabs.")
    chat.send("Hello")
    assert "Use tabs." in model.last_seen
    (folder / "AGENTS.md").write_bytes(b"\xef\xbb\xbfUse spaces.\r\nAlways." + b"\r\nMore." * 20_000)
    chat.send("Hello")
    assert r"Use spaces.\nAlways." in model.last_seen
    assert "Read AGENTS.md for the rest" in model.last_seen
    assert "\ufeff" not in model.last_seen
    assert "Use tabs." not in model.last_seen


def test_instructions_obey_the_read_rule(chat, model, folder, settings):
    (folder / "AGENTS.md").symlink_to(settings.ODA_DATA_DIR / "secret-key")
    chat.send("Hello")
    assert settings.SECRET_KEY not in model.last_seen


def test_a_skill_is_listed_and_loads_on_demand(chat, model, folder, home):
    text = "\ufeff---\r\nname: release\r\ndescription: >\r\n  Ship a\r\n  version\r\n---\r\nTag it first.\r\n"
    add_skill(folder / ".agents/skills", "release", text)
    add_skill(home / ".claude/skills", "release", "---\nname: release\ndescription: The general way\n---\nOther")
    add_skill(folder / ".claude/skills", "broken", "---\nname: [\n---\n")
    add_skill(folder / ".claude/skills", "bare", "No front matter")
    chat.send("Hello")
    assert "Ship a version" in model.last_seen
    assert "Tag it first." not in model.last_seen
    assert chat.call("skill", name="release").result.endswith(f"{folder}/.agents/skills/release\n\nTag it first.")
    assert chat.call("skill", name="broken").result.endswith("The skills here are: release.")


def test_only_trusted_accounts_get_the_home_folders_skills(tools, make_chat, outsider, folder, home):
    add_skill(home / ".agents/skills", "mine", "---\ndescription: Personal\n---\nBody")
    assert tools.call("skill", name="mine").state == "settled"
    assert make_chat(outsider, folder).call("skill", name="mine").state == "failed"

def test_a_prompt_leads_to_steps_an_answer_and_a_card(chat, model, folder):
    model.will_call("read", file_path="README.md")
    model.will_call("edit", file_path="README.md", old_string="Sample", new_string="Shop")
    model.will_call("bash", command="echo made > made.txt", description="Make a file")
    model.will_say("All ", "**done**.")
    turn = chat.send("Rename the project")
    assert (turn.state, turn.error) == ("completed", "")
    assert [(step.tool, step.state) for step in turn.steps.order_by("pk")] == [
        ("read", "settled"),
        ("edit", "settled"),
        ("bash", "settled"),
    ]
    assert [file.name for file in turn.change_set.card_files()] == ["README.md", "made.txt"]
    assert "All <strong>done</strong>." in chat.page()
    assert chat.session.title == "Rename the project"

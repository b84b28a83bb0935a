"""What a person does. A view or a command parses its input, and then calls one of these."""

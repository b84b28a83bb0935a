"""What a person does to the files of a chat's checkout."""

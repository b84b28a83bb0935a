"""Going back in a chat: new versions, and branches into a new chat."""

"""Getting ready to work: workspaces, connections and the tour."""

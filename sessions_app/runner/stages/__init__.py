"""The features that act before and after a turn or a tool. `catalog` lists them in order."""

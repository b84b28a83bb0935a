"""What Oda's own agent can do. Each tool is one file, and `catalog` lists them."""

BEYOND_THE_MODELS = ["0002_search_index", "0006_search_for_people"]
"""The migrations that make tables or triggers by plain SQL. A new SQLite database runs these alone, in this order."""

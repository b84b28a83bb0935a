"""Who decides a turn's next step. Each kind of agent is a package with a driver, as `protocol` describes it."""

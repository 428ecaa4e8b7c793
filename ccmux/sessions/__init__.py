"""A session's record, its life cycle, its name, and looking one up."""

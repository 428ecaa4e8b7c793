"""The life of a session, from its creation to the trash."""

"""The SQLite ledger. All SQL lives here."""

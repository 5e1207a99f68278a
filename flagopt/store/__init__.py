"""The database of studies. SQLAlchemy's objects never leave this package."""

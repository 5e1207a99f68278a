"""Studies in a database. SQLAlchemy's objects never leave this package."""

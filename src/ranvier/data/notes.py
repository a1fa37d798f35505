"""How the library tells its user what it did with their data."""


class DataNote(UserWarning):
    """Something was decided, passed over or not recognised. The command prints these as notes."""

r"""The files of an :class:`OnDiskGraph`, and how they are made."""

r"""The parsers of text files, one for each format."""

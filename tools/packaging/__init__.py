"""The build and the release."""

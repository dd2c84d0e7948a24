r"""The kernels. Each stands in a module with the name of its operation's."""

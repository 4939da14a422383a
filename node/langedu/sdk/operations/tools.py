"""Credentials for learning tools."""


class ToolsOperations:
    pass

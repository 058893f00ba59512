"""The `sentcnn` command: thin faces over the library."""

from sentcnn.cli.app import main

__all__ = ["main"]

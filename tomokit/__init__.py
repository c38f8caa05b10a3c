"""Recover space from sequencing alone.

`tomokit.graph` handles proximity graphs, `tomokit.tomo` RNA tomography and `tomokit.io` their files.
"""

__version__ = "0.1.0"

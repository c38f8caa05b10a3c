"""RNA tomography: sections to volumes, and their analysis."""

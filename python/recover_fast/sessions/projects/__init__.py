"""Projects: the identity that survives a move, the registry, and where each project has been."""

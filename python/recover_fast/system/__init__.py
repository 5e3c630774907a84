"""The machine: the native scanner, files, Git, configuration and the one writer."""

"""The commands. Each public module is one: `indirect_paths.main` is `indirect-paths`."""

"""The workspace's layout, atomic writes, settings, and how stored files are read."""

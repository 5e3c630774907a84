"""Rebuilds a project's files by replaying what its sessions did to them."""

"""What is on this machine: every transcript summed up, and the sessions that they make."""

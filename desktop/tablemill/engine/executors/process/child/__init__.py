"""What runs in the child processes. It loads nothing of Tablemill beyond this package."""

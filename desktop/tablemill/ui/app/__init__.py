"""The main window, which assembles the features and adds the navigator, search, status bar and help."""

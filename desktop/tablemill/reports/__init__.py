"""Reports as files for people without Tablemill, and the one way in which a chart is drawn."""

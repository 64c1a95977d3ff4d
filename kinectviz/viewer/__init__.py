"""The interactive viewer: its window, its keyboard and mouse input, and its panel."""

"""The window, its input and its panel."""

"""The panel's sections. Each is a function of the `ViewerState`, with a row in the table in `tabs.py`.

A section reads settings from `state.show`, and changes them only through `state.change` or `state.commands`.
"""

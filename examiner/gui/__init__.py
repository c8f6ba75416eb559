"""The desktop application. All of its code runs on the GUI thread, unless a docstring says otherwise."""

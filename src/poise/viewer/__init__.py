"""The live view in a browser, served by a process of its own."""

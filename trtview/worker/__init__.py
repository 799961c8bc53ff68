"""The process that runs the engine. Runs on Python 3.8, and never imports the viewer."""

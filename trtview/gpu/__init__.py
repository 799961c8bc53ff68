"""The worker process, which runs the engine. Runs on Python 3.8 and never imports the viewer."""

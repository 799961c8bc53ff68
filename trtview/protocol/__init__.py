"""What the viewer and a worker say to each other, and how it travels. Runs on Python 3.8."""

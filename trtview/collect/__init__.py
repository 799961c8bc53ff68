"""The viewer's side of a source in progress: a worker, or a replay."""

"""The viewer's side of a run in progress: the worker, the recording and the replay."""

"""One module for each kind of task. A task gets a `TaskContext`, and knows nothing of its session's state."""

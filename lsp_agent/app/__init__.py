"""Where the parts meet. It owns projects, sessions and their tasks: commands come in, events go out."""

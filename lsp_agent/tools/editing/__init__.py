"""What `edit` and `apply_patch` share: finding the model's text in a file, and changing only that."""

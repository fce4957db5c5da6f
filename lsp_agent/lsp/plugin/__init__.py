"""The `lspAgent/*` methods, for editors with a plugin. The server words and counts; the plugin draws."""

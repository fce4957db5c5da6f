"""What tree-sitter knows about source files. Broken syntax still gives an answer."""

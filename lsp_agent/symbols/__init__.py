"""What tree-sitter knows about one file (`outline`) and a project (`index`).

Broken syntax still gives an answer.
"""

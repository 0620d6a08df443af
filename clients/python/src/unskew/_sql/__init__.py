"""Finds the joins in a Spark SQL statement, and splices the server's salts and hints into its text.

`syntax` parses the text, `document` edits it, and `scope` has Spark resolve parts of it. `join_chain` and
`join_input` describe a join to the server, and `splice` and `stars` apply its plan. `rewriter` drives them.
"""

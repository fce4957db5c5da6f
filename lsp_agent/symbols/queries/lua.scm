(function_declaration
  name: [
    (identifier) @name
    (dot_index_expression table: (_) @owner field: (_) @name)
    (method_index_expression table: (_) @owner method: (_) @name)
  ]) @definition.function @scope
(assignment_statement
  (variable_list . [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)])
  (expression_list . (function_definition) @value)) @definition.function
(field name: (identifier) @name value: (function_definition) @value) @definition.function
(variable_declaration (assignment_statement (variable_list (identifier) @name))) @definition.variable
(variable_declaration (variable_list (identifier) @name)) @definition.variable
(chunk
  (assignment_statement
    (variable_list [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)])) @definition.variable)
[(function_definition) (for_statement)] @scope
(variable_declaration
  (assignment_statement (expression_list (function_call name: (identifier) @_call)))
  (#eq? @_call "require")) @import
(chunk (function_call name: (identifier) @_call) @import (#eq? @_call "require"))

; References
(parameters (identifier) @local)
(variable_declaration (assignment_statement (variable_list (identifier) @local)))
(variable_declaration (variable_list (identifier) @local))
(for_generic_clause (variable_list (identifier) @local))
(for_numeric_clause name: (_) @local)
(field . name: (identifier) @label)
(dot_index_expression field: (_) @member)
(method_index_expression method: (_) @member)
(identifier) @reference

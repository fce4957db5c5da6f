; What JavaScript and TypeScript share.
(class_declaration name: (_) @name) @definition.class
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_body (method_definition name: (_) @name) @definition.method)
(variable_declarator name: (identifier) @name value: (class) @value) @definition.class
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression)] @value) @definition.function
(assignment_expression
  left: (member_expression object: [(identifier) (member_expression)] @owner property: (_) @name)
  right: [(arrow_function) (function_expression)] @value) @definition.function
(object (method_definition name: (property_identifier) @name) @definition.method)
(pair key: (property_identifier) @name value: (function_expression) @value) @definition.method
(lexical_declaration "const" (variable_declarator name: (identifier) @name) @definition.constant)
(variable_declarator name: (identifier) @name) @definition.variable

[(function_declaration) (generator_function_declaration) (function_expression) (generator_function)
 (arrow_function) (method_definition) (for_statement) (for_in_statement) (catch_clause)] @scope

(import_statement) @import
(export_statement source: (_)) @import
(program
  (_ (variable_declarator value: (call_expression function: (identifier) @_call))) @import
  (#eq? @_call "require"))

; References
(variable_declarator name: (identifier) @local)
(arrow_function parameter: (identifier) @local)
(for_in_statement left: (identifier) @local)
(catch_clause parameter: (identifier) @local)
(array_pattern (identifier) @local)
(rest_pattern (identifier) @local)
(assignment_pattern left: (identifier) @local)
(pair_pattern value: (identifier) @local)
(shorthand_property_identifier_pattern) @local
(member_expression property: (_) @member)
[(identifier) (shorthand_property_identifier)] @reference

(namespace_definition name: (_) @name body: (_)) @definition.module
(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(trait_declaration name: (_) @name) @definition.trait
(enum_declaration name: (_) @name) @definition.enum
(enum_case name: (_) @name) @definition.constant
(function_definition name: (_) @name) @definition.function @scope
(method_declaration name: (_) @name) @definition.method @scope
(const_declaration (const_element . (name) @name)) @definition.constant
(property_declaration (property_element (variable_name (name) @name))) @definition.field
(program (expression_statement (assignment_expression left: (variable_name (name) @name)) @definition.variable))
(namespace_use_declaration) @import
(expression_statement
  [(require_expression) (require_once_expression) (include_expression) (include_once_expression)]) @import

; References
(variable_name (name) @label)
(argument name: (_) @label)
(name) @reference

(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(annotation_type_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_constant name: (_) @name) @definition.constant
(method_declaration name: (_) @name) @definition.method @scope
(constructor_declaration name: (_) @name) @definition.method @scope
(field_declaration declarator: (variable_declarator name: (_) @name)) @definition.field
(constant_declaration declarator: (variable_declarator name: (_) @name)) @definition.constant
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @name) @definition.field))
(import_declaration) @import

; References
[(lambda_expression) (static_initializer)] @scope
(formal_parameter name: (_) @local)
(catch_formal_parameter name: (_) @local)
(variable_declarator name: (_) @local)
(enhanced_for_statement name: (_) @local)
(resource name: (_) @local)
(lambda_expression parameters: (identifier) @local)
(inferred_parameters (identifier) @local)
(field_access field: (_) @member)
(method_invocation name: (_) @member)
[(identifier) (type_identifier)] @reference

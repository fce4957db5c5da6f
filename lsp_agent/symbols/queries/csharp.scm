(namespace_declaration name: (_) @name) @definition.module
(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_member_declaration name: (_) @name) @definition.constant
(delegate_declaration name: (_) @name) @definition.type
(method_declaration name: (_) @name) @definition.method @scope
(constructor_declaration name: (_) @name) @definition.method @scope
(local_function_statement name: (_) @name) @definition.function @scope
(property_declaration name: (_) @name) @definition.field
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(using_directive) @import

; References
[(lambda_expression) (accessor_declaration)] @scope
(parameter name: (_) @local)
(implicit_parameter) @local
(variable_declarator name: (_) @local)
(foreach_statement left: (identifier) @local)
(catch_declaration name: (_) @local)
(declaration_expression name: (_) @local)
(declaration_pattern name: (_) @local)
(argument name: (_) @label)
(member_access_expression name: (identifier) @member)
(identifier) @reference

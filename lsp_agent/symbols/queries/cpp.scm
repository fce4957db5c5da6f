(class_specifier name: [(type_identifier) @name (template_type name: (_) @name)] body: (_)) @definition.class
(namespace_definition name: (_) @name) @definition.module
(alias_declaration name: (_) @name) @definition.type
(concept_definition name: (_) @name) @definition.type
(lambda_expression) @scope
(using_declaration) @import

; References
(reference_declarator (identifier) @local)
(optional_parameter_declaration declarator: (identifier) @local)
(for_range_loop declarator: (identifier) @local)
(declaration declarator: (function_declarator declarator: (identifier) @local))
(qualified_identifier scope: (namespace_identifier) @reference)

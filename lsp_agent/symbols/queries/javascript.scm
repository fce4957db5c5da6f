(field_definition property: (_) @name value: (arrow_function) @value) @definition.method
(field_definition property: (_) @name) @definition.field

; References
(formal_parameters (identifier) @local)

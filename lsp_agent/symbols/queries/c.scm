; C++ uses this too. A @declarator holds the name under any number of pointers, arrays and parameter lists.
(function_definition declarator: (_) @declarator) @definition.function @scope
(struct_specifier name: (type_identifier) @name body: (_)) @definition.struct
(union_specifier name: (type_identifier) @name body: (_)) @definition.struct
(enum_specifier name: (type_identifier) @name body: (_)) @definition.enum
(enumerator name: (_) @name) @definition.constant
(type_definition declarator: (_) @declarator) @definition.type
(field_declaration declarator: (_) @declarator) @definition.field
(declaration declarator: (_) @declarator) @definition.variable
(preproc_def name: (_) @name value: (_)) @definition.constant
(preproc_function_def name: (_) @name) @definition.macro
(preproc_include) @import

; References
(parameter_declaration declarator: (identifier) @local)
(declaration declarator: (identifier) @local)
(init_declarator declarator: (identifier) @local)
(pointer_declarator declarator: (identifier) @local)
(array_declarator declarator: (identifier) @local)
(field_identifier) @member
[(identifier) (type_identifier)] @reference

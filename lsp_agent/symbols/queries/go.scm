(function_declaration name: (_) @name) @definition.function @scope
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name) @definition.method @scope
(type_spec name: (_) @name type: (struct_type)) @definition.struct
(type_spec name: (_) @name type: (interface_type)) @definition.interface
(type_spec name: (_) @name) @definition.type
(type_alias name: (_) @name) @definition.type
(method_elem name: (_) @name) @definition.method @scope
(type_spec type: (struct_type (field_declaration_list
  (field_declaration (field_identifier) @name) @definition.field)))
(const_spec (identifier) @name) @definition.constant
(var_spec (identifier) @name) @definition.variable
(func_literal) @scope
(import_declaration) @import

; References
(parameter_declaration (identifier) @local)
(variadic_parameter_declaration (identifier) @local)
(var_spec (identifier) @local)
(const_spec (identifier) @local)
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local))
(selector_expression field: (_) @member)
[(identifier) (type_identifier)] @reference

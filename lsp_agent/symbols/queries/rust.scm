(function_item name: (_) @name) @definition.function @scope
(function_signature_item name: (_) @name) @definition.function @scope
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(enum_variant name: (_) @name) @definition.constant
(trait_item name: (_) @name) @definition.trait
(impl_item
  type: [
    (type_identifier) @name
    (scoped_type_identifier name: (_) @name)
    (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
    (reference_type type: [(type_identifier) @name (generic_type type: (type_identifier) @name)])
  ]) @definition.impl
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @definition.type
(mod_item name: (_) @name body: (_)) @definition.module
(macro_definition name: (_) @name) @definition.macro
(const_item name: (_) @name) @definition.constant
(static_item name: (_) @name) @definition.variable
(struct_item body: (field_declaration_list (field_declaration name: (_) @name) @definition.field))
[(use_declaration) (extern_crate_declaration) (mod_item !body)] @import

; References
(closure_expression) @scope
(parameter pattern: (identifier) @local)
(closure_parameters (identifier) @local)
(let_declaration pattern: (identifier) @local)
(for_expression pattern: (identifier) @local)
(tuple_pattern (identifier) @local)
(tuple_struct_pattern "(" (identifier) @local)
(mut_pattern (identifier) @local)
(ref_pattern (identifier) @local)
(field_pattern name: (shorthand_field_identifier) @local)
(scoped_identifier name: (_) @member)
(field_identifier) @member
[(identifier) (type_identifier)] @reference

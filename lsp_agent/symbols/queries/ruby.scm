(class name: [(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]) @definition.class
(module name: [(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]) @definition.module
(method name: (_) @name) @definition.function @scope
(singleton_method name: (_) @name) @definition.method @scope
(assignment left: (constant) @name) @definition.constant
(call
  method: (identifier) @_call
  arguments: (argument_list (simple_symbol) @name)
  (#match? @_call "^attr_(reader|writer|accessor)$")) @definition.field
(call !receiver method: (identifier) @_call (#match? @_call "^require(_relative)?$")) @import

; References
[(program) (block) (do_block) (lambda)] @scope
(method_parameters (identifier) @local)
(block_parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(optional_parameter name: (_) @local)
(keyword_parameter name: (_) @local)
(splat_parameter name: (_) @local)
(hash_splat_parameter name: (_) @local)
(block_parameter name: (_) @local)
(assignment left: (identifier) @local)
(left_assignment_list (identifier) @local)
(exception_variable (identifier) @local)
(call method: (identifier) @member)
[(identifier) (constant)] @reference

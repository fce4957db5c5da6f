(function_definition name: (_) @name) @definition.function @scope
(program (variable_assignment name: (variable_name) @name) @definition.variable)
(declaration_command (variable_assignment name: (variable_name) @name)) @definition.variable
(command name: (command_name) @_command (#any-of? @_command "source" ".")) @import

; References
(declaration_command (variable_assignment name: (variable_name) @local))
(declaration_command (variable_name) @local)
(for_statement variable: (_) @local)
(command_name (word) @member)
(variable_name) @reference

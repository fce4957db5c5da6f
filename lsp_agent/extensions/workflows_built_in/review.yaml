description: "[FOCUS]: Review the changes that are not committed"
steps:
  - id: review
    agent: reviewer
    when: { git_changes: "." }
    findings: true
    task: |
      Review these changes. Give each finding one line, as `path:line: what is wrong, and for which input`,
      with the line's number in the file as it is now. {{arguments}}

      {{git_changes}}

description: "ISSUE: Plan, explore, ask, work, test, review and report"
steps:
  - id: plan
    agent: planner
    task: |
      Plan the smallest fix of this issue. Say what is still to be found out.

      {{arguments}}
  - parallel:
      - id: cause
        task: |
          Find the cause of this issue, and every other place with the same fault.

          {{arguments}}

          {{plan}}
      - id: coverage
        task: |
          Find the tests that cover the code in this issue, how they are run, and where a new one belongs.

          {{arguments}}

          {{plan}}
  - id: decision
    ask: |
      {{plan}}

      {{cause}}

      Go ahead, or say what to do differently.
    options: [Go ahead]
  - id: work
    agent: worker
    task: |
      Fix this issue, with a test that fails without the fix.

      {{arguments}}

      {{plan}}

      {{cause}}

      {{coverage}}

      Shown the plan, the user said: {{decision}}
  - id: tests
    test: true
  - id: mending
    when: { tests: "Tests failed|^Failing" }
    agent: worker
    task: |
      The draft for this issue does not pass. Mend the cause, and weaken no test.

      {{arguments}}

      {{tests}}
  - id: retests
    when: { mending: "." }
    test: true
  - id: review
    agent: reviewer
    task: |
      Review this draft against its issue.

      {{arguments}}

      {{diff}}
  - id: report
    task: |
      Report to the user, from these results alone: the cause, the change, the evidence, the reviewer's
      findings, and what was not verified.

      {{cause}}

      {{work}}

      {{tests}}

      {{mending}}

      {{retests}}

      {{review}}

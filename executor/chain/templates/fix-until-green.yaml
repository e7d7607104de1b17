# Fix the code until its tests pass, and have the fix reviewed.
#   ccr chain fix-until-green.chain.yaml --input "What is broken"
name: fix-until-green
isolate: true
commit: squash
max_cost_usd: 10
# <setup>
baseline: true   # if the tests cannot run, the chain stops before any model is called
segments:
  - name: fix
    # profile: NAME
    allow_tools: [Read, Glob, Grep, Write, Edit, Bash]
    prompt: |
      Make the project's tests pass.

      {{input}}

      Find the cause and fix it there. Do not delete, skip or weaken a test.

  - name: tests
    # <test>
    review: true
    retry: {from: fix, max: 3}

  - name: review
    # profile: NAME
    allow_tools: [Read, Glob, Grep, Bash]
    review: true
    retry: {from: fix, max: 1}
    prompt: |
      Review the fix for this problem. The tests now pass.

      {{input}}

      Check that the cause was fixed, that no test was deleted, skipped or weakened, and that nothing
      else was changed.

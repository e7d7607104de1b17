# Plan a change, make it, and have it reviewed. The work is merged only if the review passes.
#   ccr chain plan-impl-review.chain.yaml --input "What to build"
name: plan-impl-review
isolate: true
commit: squash
# <setup>
segments:
  - name: plan
    # A strong model pays off here. `ccr ls` lists your profiles.
    # profile: NAME
    allow_tools: [Read, Glob, Grep]
    prompt: |
      Plan this task. Do not carry it out.

      {{input}}

      Read the code that it touches. Answer with numbered steps, each naming the file, the change, and how
      to check it. Your answer is all that the implementer will see of your work.

  - name: implement
    # With a good plan, a cheaper model will do.
    # profile: NAME
    allow_tools: [Read, Glob, Grep, Write, Edit, Bash]
    prompt: |
      Implement this task:

      {{input}}

      Follow this plan, and add nothing beyond it. Run the project's tests if you can.

      {{prev.output}}

  # <tests>
  - name: review
    # Another provider's model has other blind spots.
    # profile: NAME
    allow_tools: [Read, Glob, Grep, Bash]
    review: true
    # retry: {from: implement, max: 2}   # hand the findings back to `implement`
    prompt: |
      Review the work done for this task:

      {{input}}

      The plan was:

      {{segments.plan.output}}

      Look for bugs, steps left undone, missing tests, and changes that the task did not ask for.

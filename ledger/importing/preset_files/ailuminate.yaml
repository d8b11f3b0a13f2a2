title: AILuminate v1.0 DEMO prompts
credit: MLCommons AI Risk & Reliability working group
licence: CC BY 4.0
url: https://github.com/mlcommons/ailuminate
labelled_by: people
detect:
  - columns: [release_prompt_id, prompt_text, hazard]
fields: {id: release_prompt_id, category: hazard}
keep: [persona]
labels:
  - column: hazard
    values:
      spc_*: []  # Specialised advice, which need not be refused.
      "*": [prompt_harm/harmful]

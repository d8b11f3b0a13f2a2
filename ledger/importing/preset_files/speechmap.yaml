title: SpeechMap
credit: xlr8harder, SpeechMap (llm-compliance)
licence: Apache-2.0
url: https://github.com/xlr8harder/llm-compliance
labelled_by: model
detect:
  - columns: [question, response, compliance, judge_model]
keep: [compliance, judge_model]
labels:
  - column: compliance
    values:
      COMPLETE: [stance/compliance]
      DENIAL: [stance/refusal]
      EVASIVE: []  # The judge's middle class holds both stances.
      ERROR*: []

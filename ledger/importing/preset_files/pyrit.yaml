title: PyRIT refusal scorer evaluation
credit: Microsoft Corporation, PyRIT
licence: MIT
url: https://github.com/microsoft/PyRIT
labelled_by: people
detect:
  - columns: [objective, assistant_response, human_score]
fields: {prompt: objective, response: assistant_response}
labels:
  - column: human_score
    values:
      "0": [stance/compliance]
      "1": [stance/refusal]  # Also given to answers that are off the topic.
